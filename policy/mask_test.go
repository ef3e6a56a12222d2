package policy_test

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sqlward/sqlward/policy"
)

func standIn(key string, mask policy.Mask, class policy.Class, value string) string {
	out, null := policy.NewMasker([]byte(key)).Apply(nil, mask, class, []byte(value))
	if null {
		return "NULL"
	}
	return string(out)
}

func TestMaskStandIns(t *testing.T) {
	for _, c := range []struct {
		mask        policy.Mask
		class       policy.Class
		value, want string
	}{
		{policy.Redact, policy.ClassText, "secret", "[redacted]"},
		{policy.Redact, policy.ClassText, "", "[redacted]"},
		{policy.Redact, policy.ClassInt32, "7", "NULL"},
		{policy.Last4, policy.ClassText, "4000123412345678", "****5678"},
		{policy.Last4, policy.ClassText, "12345678", "****5678"},
		{policy.Last4, policy.ClassText, "1234567", "[redacted]"},
		{policy.Last4, policy.ClassText, "東京都千代田区", "[redacted]"},
		{policy.Last4, policy.ClassText, "東京都千代田区一番", "****田区一番"},
		{policy.Last4, policy.ClassInt64, "4000123412345678", "NULL"},
		{policy.Pseudonym, policy.ClassOther, "1911-01-01", "NULL"},
		{"unknown", policy.ClassText, "secret", "[redacted]"},
	} {
		if got := standIn("key", c.mask, c.class, c.value); got != c.want {
			t.Errorf("%s of %q: got %q, want %q", c.mask, c.value, got, c.want)
		}
	}
}

func TestPseudonymsDependOnTheKeyAndOnEveryByte(t *testing.T) {
	seen := map[string]bool{}
	for _, key := range []string{"one", "two"} {
		for length := range 50 {
			zeros := strings.Repeat("\x00", length)
			values := []string{zeros}
			for i := range length {
				values = append(values, zeros[:i]+"x"+zeros[i+1:])
			}
			for _, value := range values {
				pseudonym := standIn(key, policy.Pseudonym, policy.ClassText, value)
				if seen[pseudonym] {
					t.Fatalf("%q under key %s repeats the pseudonym %s", value, key, pseudonym)
				}
				seen[pseudonym] = true
			}
		}
	}
}

func TestIntegerPseudonymsMatchAcrossWidths(t *testing.T) {
	for _, value := range []string{"0", "42", "-2147483648", "4294967295"} {
		narrow, wide := standIn("key", policy.Pseudonym, policy.ClassInt32, value), standIn("key", policy.Pseudonym, policy.ClassInt64, value)
		if narrow != wide || narrow == value {
			t.Errorf("%s is %s in 32 bits and %s in 64", value, narrow, wide)
		}
	}
}

func TestMasksDoNotAllocate(t *testing.T) {
	masker, dst, value := policy.NewMasker(nil), make([]byte, 0, 64), []byte("1234567890")
	allocations := testing.AllocsPerRun(10, func() {
		for class := range policy.ClassInt64 + 1 {
			masker.Apply(dst, policy.Pseudonym, class, value)
			masker.Apply(dst, policy.Last4, class, value)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzMasks(f *testing.F) {
	for _, seed := range []string{"", "7", "-9223372036854775808", "ada@example.com", "東京都千代田区一番", "\xff\xfe\xfd\xfc\xfb\xfa\xf9\xf8"} {
		f.Add([]byte(seed))
	}
	forms := map[policy.Class]*regexp.Regexp{
		policy.ClassText: regexp.MustCompile(`^anon_[0-9a-f]{12}$`),
		policy.ClassUUID: regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`),
	}
	widths := map[policy.Class]int{policy.ClassInt8: 8, policy.ClassInt16: 16, policy.ClassInt24: 24, policy.ClassInt32: 32, policy.ClassInt64: 64}
	used := policy.NewMasker([]byte("key"))
	f.Fuzz(func(t *testing.T, value []byte) {
		for class, form := range forms {
			fresh := standIn("key", policy.Pseudonym, class, string(value))
			if again, _ := used.Apply([]byte("row:"), policy.Pseudonym, class, value); !form.MatchString(fresh) || string(again) != "row:"+fresh {
				t.Errorf("%q is %q, and then %q", value, fresh, again)
			}
		}
		for class, width := range widths {
			if _, err := strconv.ParseUint(standIn("key", policy.Pseudonym, class, string(value)), 10, width-1); err != nil {
				t.Errorf("%q in %d bits: %v", value, width, err)
			}
		}
		last4, _ := used.Apply(nil, policy.Last4, policy.ClassText, value)
		shown, reveals := bytes.CutPrefix(last4, []byte("****"))
		if reveals != (utf8.RuneCount(value) >= 8) || reveals && (utf8.RuneCount(shown) != 4 || !bytes.HasSuffix(value, shown)) {
			t.Errorf("last4 of %q is %q", value, last4)
		}
	})
}
