package config

import (
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// ListenAddress gives the host and port that text stands for. With no host, that is the loopback address.
func ListenAddress(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, splitErr := net.SplitHostPort(text)
	number, portErr := strconv.ParseUint(port, 10, 16)
	if splitErr != nil || portErr != nil || strings.ContainsAny(host, "/@* \t") {
		return "", errors.New("write the address as a port or as host:port, such as 6432 or 127.0.0.1:6432")
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}

// A listener is an address, and where the file gave it.
type listener struct {
	value
	address string
}

func (b *builder) readListen(v value) string {
	text, ok := v.word()
	if !ok {
		return ""
	}
	address, err := ListenAddress(text)
	if err != nil {
		v.fail("%v", err)
		return ""
	}
	for _, other := range b.listeners {
		if anyFreePort := strings.HasSuffix(address, ":0"); other.address == address && other.where != v.where && !anyFreePort {
			v.fail("%s has the same address", other.where)
			return ""
		}
	}
	b.listeners[v.where] = listener{v, address}
	return address
}

func readOrigin(v value) string {
	text, ok := v.word()
	if !ok {
		return ""
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		!strings.EqualFold(strings.TrimSuffix(text, "/"), u.Scheme+"://"+u.Host) {
		v.fail("write it with a scheme and no path, such as https://sqlward.example.com")
		return ""
	}
	return u.Scheme + "://" + u.Host
}
