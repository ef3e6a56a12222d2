package detect

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A format is a way to tell a kind of data by one value.
type format struct {
	kind    Kind
	matches func(string) bool
	// share is how much of a sample must match. It is low where a match can hardly be chance.
	share float64
}

func whole(pattern string) func(string) bool {
	return matcher(`^(?:` + pattern + `)$`)
}

var formats = []format{
	{Email, whole(`(?:[^<>@]*<|\{)?[^\s@<>/:]+@[\pL\pN.-]+\.\pL{2,}(?:[>}]|[,;].*@.*)?`), 0.2},
	{Password, whole(`\$(?:2[abxy]?|argon2(?:i|d|id)|scrypt|pbkdf2[\w-]*|[156yPHS]|apr1)\$\S{16,}|(?:pbkdf2|argon2|bcrypt|scrypt)[\w:]*\$\S{16,}|` +
		`SCRAM-SHA-256\$\S+|\{S?SHA\d*\}\S{16,}|\*[0-9A-F]{40}|\w+://[^\s:/@]+:[^\s/@]+@\S+`), 0.1},
	{Token, whole(`(?:Bearer )?eyJ[\w-]+\.[\w-]+\.[\w-]*|(?:[sr]k_(?:live|test)_|sk-|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abps]-|AIza|ya29\.)[\w.-]{16,}|` +
		`A[KS]IA[A-Z0-9]{16}|(?s:-----BEGIN [A-Z ]*PRIVATE KEY.*)`), 0.1},
	{NationalID, whole(`\d{3}-\d{2}-\d{4}|\d{3}\.\d{3}\.\d{3}-\d{2}|[A-CEGHJ-PR-TW-Z]{2} ?\d{2} ?\d{2} ?\d{2} ?[A-D]`), 0.6},
	{Card, isCardNumber, 0.6},
	{BankAccount, isIBAN, 0.5},
	{Phone, whole(`\+[1-9](?:[ ()-]{0,2}\d){8,14}|(?:\+?1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?: ?x\d+)?`), 0.5},
}

// kindOfValues takes values that are not empty.
func kindOfValues(values []string) Kind {
	kind := kindOfFormat(values)
	if kind == "" && holdSensitiveJSON(values) {
		return Document
	}
	return kind
}

func (f format) fits(values []string) bool {
	matches := 0
	for _, value := range values {
		if f.matches(value) {
			matches++
		}
	}
	return matches > 0 && float64(matches) >= f.share*float64(len(values))
}

var (
	// partyName is a column that may name people, or else firms or logins.
	partyName = matcher(`\b(customer|client|user|member|author|owner|buyer|seller|sender|subscriber|lead|donor|tenant|profile|display|real) ?name$`)
	fullNames = format{PersonName, whole(`\p{Lu}[\pL\pM'’.-]*,?(?: [\pL\pM'’.-]+){0,2} \p{Lu}[\pL\pM'’.-]+`), 0.5}
)

// arePeople needs both the column's name and its values, since either could be a firm's or a product's.
func arePeople(table, column string, values []string) bool {
	return len(values) > 0 && partyName(meaning(table, column)) && fullNames.fits(values)
}

func kindOfFormat(values []string) Kind {
	for _, f := range formats {
		if f.fits(values) {
			return f.kind
		}
	}
	return ""
}

var (
	separators = strings.NewReplacer(" ", "", "-", "")
	cardDigits = whole(`3[47]\d{13}|3[068]\d{12}|[2-6]\d{15}`)
	ibanShape  = whole(`[A-Z]{2}\d{2}[A-Z0-9]{11,30}`)
)

// isCardNumber applies Luhn's check.
func isCardNumber(value string) bool {
	digits := separators.Replace(value)
	if !cardDigits(digits) {
		return false
	}
	sum := 0
	for i := range len(digits) {
		digit := int(digits[len(digits)-1-i]-'0') << (i % 2)
		sum += digit/10 + digit%10
	}
	return sum%10 == 0
}

// isIBAN applies the check of ISO 13616, in which letters count from 10.
func isIBAN(value string) bool {
	iban := separators.Replace(value)
	if !ibanShape(iban) {
		return false
	}
	remainder := 0
	for _, c := range iban[4:] + iban[:4] {
		if c >= 'A' {
			remainder = (remainder*100 + int(c-'A') + 10) % 97
		} else {
			remainder = (remainder*10 + int(c-'0')) % 97
		}
	}
	return remainder == 1
}

// jsonMember is a string in JSON, with its key if it has one. A sample may be cut short, so it is searched, not decoded.
var jsonMember = regexp.MustCompile(`(?:"([^"]*)"\s*:\s*)?"((?:[^"\\]|\\.)*)"`)

// holdSensitiveJSON judges each string in the values as a column named by its key.
func holdSensitiveJSON(values []string) bool {
	for _, value := range values {
		if !strings.ContainsAny(value[:1], "{[") {
			continue
		}
		for _, member := range jsonMember.FindAllStringSubmatch(value, -1) {
			kind := kindOfMember(member[1], member[2])
			// An address that every row has is the business's own, not a person's.
			lacksIt := func(other string) bool { return !strings.Contains(other, member[0]) }
			if (kind == Email || kind == Phone) && len(values) > 2 && !slices.ContainsFunc(values, lacksIt) {
				continue
			}
			if kind != "" {
				return true
			}
		}
	}
	return false
}

func kindOfMember(key, content string) Kind {
	// A short value is a setting, whatever its key, as in {"email": "weekly"}.
	if len(content) <= len("monthly") {
		return ""
	}
	return cmp.Or(kindOfName("", key, text), kindOfFormat([]string{content}))
}
