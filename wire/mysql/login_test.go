package mysql_test

import (
	"bytes"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/test/standin"
)

func TestOnlyAClientThatCanSwitchItsMethodIsAskedAndOnlyOnce(t *testing.T) {
	withoutPlugins := loginPacket(utf8mb4, nil, "")
	withoutPlugins[2] &^= byte(mysql.CLIENT_PLUGIN_AUTH >> 16)
	for name, c := range map[string]struct {
		login []byte
		want  []byte
	}{
		"no plugins":     {withoutPlugins, []byte{mysql.ERR_HEADER}},
		"our method":     {loginPacket(utf8mb4, nil, mysql.AUTH_NATIVE_PASSWORD+"\x00"), []byte{mysql.EOF_HEADER, mysql.ERR_HEADER}},
		"another method": {loginPacket(utf8mb4, nil, mysql.AUTH_SHA256_PASSWORD+"\x00"), []byte{mysql.EOF_HEADER, mysql.ERR_HEADER}},
	} {
		var got []byte
		next := frame(c.login)
		client := &standin.Conn{Peer: func(heard []byte) (said []byte) {
			got, said, next = append(got, heard[4]), next, frame(nil)
			said[3] = heard[3] + 1
			return said
		}}
		_ = newRig("9.0.0").server.Serve(t.Context(), client, &standin.Gate{})
		if got = append(got[1:], client.Unheard()[4]); !bytes.Equal(got, c.want) {
			t.Errorf("%s: after the greeting came packets of the kinds %x", name, got)
		}
	}
}
