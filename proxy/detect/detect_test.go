package detect_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/detect"
)

// sample gives the same values for every column, and can't read a table named locked.
type sample []string

func (s sample) Sample(_ context.Context, selections []detect.Selection, _ int) ([]detect.Rows, error) {
	samples := make([]detect.Rows, len(selections))
	for i, selection := range selections {
		if selection.Table.Name == "locked" {
			return nil, errors.New("permission denied")
		}
		for _, value := range s {
			samples[i] = append(samples[i], slices.Repeat([]string{value}, len(selection.Columns)))
		}
	}
	return samples, nil
}

func TestATableThatCannotBeReadSpoilsNoOther(t *testing.T) {
	var tables []*policy.Relation
	for _, name := range []string{"first", "locked", "last"} {
		tables = append(tables, &policy.Relation{Name: name, Columns: []policy.Column{{Name: "login", Type: "text"}}})
	}
	report := detect.Search(t.Context(), tables, sample{"ann@example.com"})
	if len(report.Findings) != 2 || len(report.Unsampled) != 1 || !strings.Contains(report.Warning(), "locked") {
		t.Errorf("got %+v", report)
	}
}

// kindOf judges a column written as [table.]name[:type].
func kindOf(t *testing.T, column string, values ...string) detect.Kind {
	t.Helper()
	name, typeName, typed := strings.Cut(column, ":")
	if !typed {
		typeName = "character varying(100)"
	}
	table := &policy.Relation{Name: "things"}
	if owner, own, qualified := strings.Cut(name, "."); qualified {
		table.Name, name = owner, own
	}
	table.Columns = []policy.Column{{Name: name, Type: typeName}}
	for _, finding := range detect.Search(t.Context(), []*policy.Relation{table}, sample(values)).Findings {
		return finding.Kind
	}
	return ""
}

func TestNames(t *testing.T) {
	for kind, columns := range map[detect.Kind]string{
		detect.Email: `email Email EMAIL e_mail E-Mail eMail emailAddress EmailAddress emailaddress contact_email CUST_EMAIL useremail email2
			email_id mail c_email_addr unconfirmed_email NormalizedEmail emails:text[] email:citext email_hash emails.address email__c`,
		detect.Phone: `phone phoneNumber phone_no homephone HomePhone phone:bigint telephone tel tel_no mobile mobile_number:bigint cell
			cellphone fax msisdn phone_e164 phone2 phones.number contact_number c_phone:character(15)`,
		detect.Card:        `card card_number cardNo creditCard credit_card_number cc_num pan card_number:bigint credit_cards.number`,
		detect.BankAccount: `iban IBAN payee_iban bank_account bankAccountNumber acct_no routing_number`,
		detect.NationalID: `ssn SSN ssn:integer customerSSN SSNHash social_security_number national_id NationalIDNumber tax_id taxId
			passport_no passport_number drivers_license driver_licence_number nino aadhaar_number cpf`,
		detect.Password: `password password_hash PasswordHash passwordhash encrypted_password hashed_password password_digest passwd pwd pwhash
			user_pass PasswordSalt salt password:bytea pin:smallint cvv recovery_codes:jsonb security_answer`,
		detect.Token: `token access_token refreshToken reset_password_token api_key apikey APIKey client_secret secret_key private_key_pem
			token_hash token:uuid otp_secret api_keys.key tokens.value credentials:jsonb session_key aws_secret_access_key tls_psk`,
		detect.BirthDate: `birth_date:date dob:date dateOfBirth:date birthday BirthDate:datetime`,
		detect.Pay:       `salary:numeric(10,2) base_salary:int annualSalary:money`,
		detect.IPAddress: `ip ip_address last_sign_in_ip client:inet`,
		detect.PersonName: `first_name lastName FIRSTNAME surname given_name middle_name full_name fname c_last_name patients.name people.name
			employee_name cardholder_name customer_full_name nachname`,
		detect.Address: `address Address1 address_line_2 addr street street_name home_address shippingAddress billing_address:jsonb ship_to_address
			addresses.line1 customers.address`,
		"": `products.name customers.name file_name hostname font_family_name address_id address_type mac_address wallets.address from_address
			id name city status description sku title zip pincode country hotel admin company japan origin option spin_count domain
			email_verified:boolean email_verified:tinyint(1) emailVerified:timestamp email_verified_at:timestamp password_changed_at:timestamp
			email_id:integer email_status email_subject email_template email_domain email_count:integer emails:integer has_email is_mobile
			send_email:integer notify_by_email voicemail phone_type phone_id:bigint phone_verified:char(1) phone_country_code microphone mobile:boolean
			card_id:bigint card_id:uuid card_type card_brand card_last4 scorecard discard token_id:bigint token_type token_expires_at:datetime
			tokens:integer total_tokens:integer max_tokens prompt_tokens:bigint next_page_token password_policy password_reset_required:boolean
			public_key idempotency_key settings.key settings.value orders.number tax_id:integer tax_rate:numeric secretary account_id:integer
			bank_account_id:bigint created_at:timestamp birth_country mailing_list zip_code shipping order_number invoice_no hash pinned
			loyalty_card unit_cell token_address phones:integer gl_account_number`,
	} {
		for column := range strings.FieldsSeq(columns) {
			if got := kindOf(t, column); got != kind {
				t.Errorf("%s: got %q, want %q", column, got, kind)
			}
		}
	}
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		kind   detect.Kind
		values []string
	}{
		{detect.Email, []string{"ann", "bob@example.com", "", "cy"}},
		{detect.Email, []string{"Ann Lee <ann@example.com>"}},
		{detect.Phone, []string{"+47 22 12 34 56", "(212) 555-0100", "n/a"}},
		{detect.Card, []string{"4111 1111 1111 1111", "378282246310005"}},
		{detect.BankAccount, []string{"GB82 WEST 1234 5698 7654 32"}},
		{detect.NationalID, []string{"123-45-6789"}},
		{detect.Password, []string{"$2b$12$" + strings.Repeat("a", 53)}},
		{detect.Password, []string{"postgres://app:pw@db/shop"}},
		{detect.Token, []string{"eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln"}},
		{detect.Document, []string{`{}`, `{"contacts": [{"to": "ann@example.com"}]}`}},
		{detect.Document, []string{`{"apiKey": "0123456789abcdef"}`}},
		{detect.Document, []string{`{"phone": "22 12 34 56", "note": "cut sh`}},
		{"", []string{`{"email": "weekly", "phone": false}`}},
		{"", slices.Repeat([]string{`{"help": "support@example.com"}`}, 3)},
		{"", []string{"", " "}},
		{"", []string{"4111111111111112", "4006381333931"}},
		{"", []string{"2024-01-02", "2024-01-02 03:04:05", "1234567890"}},
		{"", []string{"550e8400-e29b-41d4-a716-446655440000", "https://example.com/@ann.lee"}},
		{"", []string{"+1.5", "+12000", "978-0-306-40615-7", "10.20.30.40"}},
	} {
		if got := kindOf(t, "data", c.values...); got != c.kind {
			t.Errorf("%q: got %q, want %q", c.values, got, c.kind)
		}
	}
}

func TestNamesOfPartiesAreJudgedByTheirValues(t *testing.T) {
	people, logins := []string{"Ann Lee", "Bo van der Berg", "O'Neil, Zoë", "x"}, []string{"ann", "Customer 2", "bo_99"}
	for _, column := range []string{"customers.name", "users.name", "author_name", "displayName"} {
		if kindOf(t, column, people...) != detect.PersonName || kindOf(t, column, logins...) != "" {
			t.Errorf("%s is misjudged", column)
		}
	}
	if got := kindOf(t, "address", "ann@example.com", "bo@example.org"); got != detect.Email {
		t.Errorf("an address that holds emails is a %s", got)
	}
	if got := kindOf(t, "products.name", "Blue Widget"); got != "" {
		t.Errorf("a product has a %s", got)
	}
}

func TestDetectorSamplesAgainOnlyWhatMayHaveChanged(t *testing.T) {
	var detector detect.Detector
	for i, step := range []struct {
		rows   float64
		values sample
		found  int
	}{{0, nil, 0}, {0, sample{"ann@example.com"}, 0}, {200, sample{"ann@example.com"}, 1}, {0, nil, 1}} {
		table := &policy.Relation{Name: "users", Rows: step.rows, Columns: []policy.Column{{Name: "login", Type: "text"}}}
		if report := detector.Search(t.Context(), []*policy.Relation{table}, step.values); len(report.Findings) != step.found {
			t.Errorf("search %d found %v", i, report.Findings)
		}
	}
}

func TestKeysStayJoinable(t *testing.T) {
	people := &policy.Relation{Name: "people", PrimaryKey: []int{0}, Columns: []policy.Column{{Name: "ssn", Type: "text"}}}
	phones := &policy.Relation{Name: "phones", PrimaryKey: []int{0}, Columns: []policy.Column{{Name: "phone_no", Type: "integer"}}}
	calls := &policy.Relation{
		Name:    "calls",
		Columns: []policy.Column{{Name: "caller", Type: "text"}, {Name: "phone", Type: "integer"}, {Name: "card", Type: "text"}},
		ForeignKeys: []policy.ForeignKey{
			{Columns: []int{0}, Target: people, TargetColumns: []int{0}},
			{Columns: []int{1}, Target: phones, TargetColumns: []int{0}},
		},
	}
	var got []string
	for _, f := range detect.Search(t.Context(), []*policy.Relation{people, phones, calls}, sample{}).Findings {
		got = append(got, fmt.Sprintf("%s.%s %s", f.Table.Name, f.Column, f.Mask))
	}
	if want := []string{"people.ssn pseudonym", "calls.caller pseudonym", "calls.card last4"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNamesAreJudgedAfterTimeRunsOut(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	table := &policy.Relation{Name: "users", Columns: []policy.Column{{Name: "login", Type: "text"}, {Name: "email", Type: "text"}}}
	report := detect.Search(ctx, []*policy.Relation{table}, sample{"ann@example.com"})
	if len(report.Findings) != 1 || len(report.Unsampled) != 1 || !errors.Is(report.Unsampled[0], context.Canceled) {
		t.Errorf("got %+v", report)
	}
}
