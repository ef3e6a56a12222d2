package detect

import (
	"regexp"
	"strings"
	"sync"
)

// A name is judged by its last real word: contact_email is an email, while email_status is a status.
// In the patterns, _ stands for a word break that may be missing, ^ for one that may not, and \A for the start of the name.

// fillers may follow that word without changing what the column holds.
const fillers = `s|es|\d+|n[or]|num|nbr|number|adr|addr|address|value|val|text|txt|str|string|raw|plain|clear|full|list|json|` +
	`hash|hashed|digest|enc|encrypted|crypt|crypted|cipher|ciphertext|sha|md|bcrypt|argon|pem|base|` +
	`norm|normalized|normalised|canonical|lower|formatted|e_164|intl|` +
	`primary|secondary|main|alt|alternate|other|old|new|prev|previous|backup|original|current|pending|temp|tmp|` +
	`home|work|cell|mobile|office|business|personal|private|billing|shipping|contact|customer|user|day|evening|to|from|cc|bcc|^c`

type nameRule struct {
	kind     Kind
	storages storage
	matches  func(name string) bool
}

var wordBreaks = strings.NewReplacer("_", " ?", "^", "(?:^| )")

func rule(kind Kind, storages storage, terms ...string) nameRule {
	pattern := "(" + strings.Join(terms, "|") + ")(_(" + fillers + "))*$"
	return nameRule{kind, storages, matcher(wordBreaks.Replace(pattern))}
}

// matcher compiles its pattern on first use, which keeps these large ones out of every command's start-up.
func matcher(pattern string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	return func(text string) bool { return compiled().MatchString(text) }
}

const opaque = text | binary | document

var nameRules = []nameRule{
	rule(Email, opaque, `email`, `^e_mail`, `^mail`, `^eml`, `email_id`, `^correo(_electronico)?`, `^courriel`, `mail_adresse`),
	rule(Password, opaque, `pass_word`, `passwd`, `passwort`, `pass_phrase`, `pass_code`, `^pwd`, `^pw`, `^pswd`, `^pass_hash`, `authentication_string`,
		`^(user|usr|login|admin|db|smtp|hashed|encrypted)_(pass|pwd)`, `^salt`, `password_salt`, `^contrase[nñ]a`, `^senha`,
		`^mot_de_passe`, `^kennwort`, `(security|secret)_answer`, `^mnemonic`, `(seed|recovery)_phrase`),
	rule(Password, opaque|smallNumber|number, `^pin`, `^t?otp(_code)?`, `^cv[vc](_code)?`, `(security|recovery|backup|mfa|2_fa|verification|reset)_code`),
	rule(Token, opaque|uuid, `token`, `secret`, `credential`, `^jwt`, `^psk`, `pre_shared_key`, `snmp_community`, `^bearer`, `^cookie`, `^authorization(_header)?`, `^dsn`,
		`(api|access|secret|private|priv|auth|signing|encryption|license|licence|session|master|reset|activation|ssh|hmac|consumer)_key`,
		`^key_hash`, `^(hashed|encrypted)_key`, `(totp|otp|mfa)_seed`, `connection_string`, `database_url`, `security_stamp`),
	rule(Card, opaque|number, `(credit|debit|payment|bank)_card`, `^card_(n[or]|num|number)`, `^cc_(n[or]|num|number)`, `^pan`, `^ccn`),
	rule(Card, text, `(\A|^(customer|user|stored|saved)_)card`),
	rule(BankAccount, opaque|number, `^[ib]ban(_code)?`, `bank_(account|acct)_(n[or]|num|number)`, `routing_(n[or]|num|number)`, `^clabe`),
	rule(BankAccount, text|binary, `bank_(account|acct)`, `^(account|acct)_(n[or]|num|number)`),
	rule(NationalID, opaque|number, `^ssn(um)?`, `^soc_sec`, `social_(security|insurance|sec)`, `national_(id|identifier|identity|identification|insurance)`,
		`^nat_id`, `(tax|taxpayer)_(id|identifier|identification|file)_(n[or]|num|number)`, `^(gov|govt|government|citizen)_id`,
		`^(id|identity)_card`, `^identity_(n[or]|num|number)`, `passport(_id)?`, `(driver|driving)_s?_licen[cs]e`, `^(ni|nhs|medicare|dl)_(n[or]|num|number)`,
		`^(nino?|sin|i?tin|tfn|cpf|dni|nie|nif|curp|bsn|pesel|nric|cnic|aadhaa?r|personnummer)`, `codice_fiscale`, `^steuer_(id|nummer)`),
	rule(NationalID, text|binary, `^(tax|taxpayer)_(id|identifier|n[or]|num|number)`, `^(id|personal)_(no|number)`),
	rule(Phone, opaque|number, `phone`, `^tel`, `^telefon[eo]?`, `telefon_nummer`, `^fax`, `^msisdn`, `^whats_app`, `^celular`,
		`^(mobile|mob|cell|contact|sms|ph)_(n[or]|num|number)`),
	rule(Phone, text, `^mobile`, `(\A|^(customer|contact|user|home|work|personal)_)cell`, `^phn`),
	rule(BirthDate, opaque|date, `birth_(date|day|dt)`, `date_(of_)?birth`, `^dob`, `^born(_on)?`, `geburts_datum`, `nacimiento`, `naissance`),
	rule(Pay, opaque|number, `salary(_(amount|cents|usd|eur|gbp))?`, `^(gross|net|base)_pay`, `^wage`),
	rule(IPAddress, text|binary|network, `^ip(_v)?`, `^remote_addr`),
	rule(PersonName, text, `(first|last|middle|given|maiden)_name`, `^(sur|fore|f|l)_name`, `\A(full|family|birth)_name`,
		`^(vor|nach)name`, `^pr[eé]nom`, `^apellido`, `^sobrenome`, `^cognome`,
		`^(person|people|patient|employee|staff|student|contact|guest|passenger|applicant|candidate|recipient|beneficiary|(card|account|policy)_holder)_(full_)?name`,
		`^(customer|client|user|member)_(full|family)_name`),
	rule(Address, text|document, `^street(_(name|line))?`, `^addr(ess?e?)?(_line)?`, `(home|street|postal|mailing|billing|shipping|delivery)address`,
		`^adresse`, `^stra(ss|ß)e`, `^direcci[oó]n`, `^endere[cç]o`),
}

var (
	word    = regexp.MustCompile(`\p{Lu}+\p{Ll}*|\p{Ll}+|\pN+|\pL+`)
	acronym = regexp.MustCompile(`(\p{Lu})(\p{Lu}\p{Ll}{2})`)
	// harmless names are flags, counts, and words that merely end like a term.
	harmless = matcher(`^(is|has|can|should|allow|allows|wants|receive|opt in|use|uses|show|hide|send|notify|enable|require|requires|num|count|total|max|min|avg) |` +
		`\b(by|via|per) (email|phone|mail)$|(voice|direct) ?mail|\b(cell|sin) value|\b(gl|ledger) account|(micro|head|smart|ear|mega|saxo|\bi) ?phones?$|` +
		`(page|sync|next|continuation|pagination|idempotency|design) tokens?$|\bpin ?code$|` +
		`\b(token|wallet|contract|mac|hardware|host|server|node|peer|listen|bind|network|web|memory|base|from|sender|reply to) addr(ess)?$|^to addr(ess)?$`)
	// countable names are, on a number, how many there are.
	countable = matcher(`(phone|pin|card|passport)s$`)
	// generic names take their meaning from the table, as in phones.number.
	generic = matcher(`^(n[or]|num|number|addr|address|value|hash|digest|key|code|name|line( \d)?)$`)
)

// words spells a name in any style as lower-case words: customerSSNHash gives "customer ssn hash".
func words(name string) string {
	return strings.ToLower(strings.Join(word.FindAllString(acronym.ReplaceAllString(name, "$1 $2"), -1), " "))
}

// meaning gives a column's name in words, after its table's if it says little by itself.
func meaning(table, column string) string {
	name := words(column)
	if !generic(name) {
		return name
	}
	owner := strings.TrimSuffix(words(table), "s")
	if name == "key" || name == "code" {
		owner = strings.TrimSuffix(owner, " "+name)
	}
	return owner + " " + name
}

func kindOfName(table, column string, storage storage) Kind {
	name := meaning(table, column)
	isCount := storage&(number|smallNumber) != 0 && countable(name)
	if storage == 0 || isCount || harmless(name) {
		return ""
	}
	for _, r := range nameRules {
		if r.storages&storage != 0 && r.matches(name) {
			return r.kind
		}
	}
	return ""
}
