package doctor

const useGrants = "point the connection at an account that has only the grants from `sqlward doctor --grants`"

// The topics about the config.
var (
	unreachable = Topic{Serious, "unreachable", "the database cannot be read, so the connection is closed",
		"check the upstream's address, account and password"}
	noState = Topic{Serious, "no_state", "the state store cannot be used, so nothing is served",
		"check that state_dir is writable, or that the state database is up"}
	brokenRule = Topic{Serious, "broken_rule", "a sensitive rule matches nothing",
		"correct or remove the rule; on MySQL, check also that the account has some privilege on its table"}
	mistypedExclusion = Topic{Serious, "broken_exclusion", "an exclusion matches nothing, and a table has nearly its name",
		"correct or remove it"}
	idlePattern = Topic{Warning, "idle_pattern", "a name in the config matches nothing that the upstream account can see",
		"correct or remove it, unless it is for something that will be created"}
	closedView = Topic{Warning, "closed_view", "a granted view is closed, because its columns cannot be traced",
		"simplify the view, or remove the grant; on MySQL the account needs SHOW VIEW on it, and SELECT on its tables"}
	lessShared = Topic{Note, "sharing", "a person has shared less than the config grants, and this report shows",
		"see `sqlward share`"}
)

// The topics about the upstream account.
var (
	superuser = Topic{Serious, "superuser",
		"the upstream account is a superuser: if the proxy failed, an agent could read and change anything, and reach the server's files", useGrants}
	fileAccess   = Topic{Serious, "file_access", "the upstream account can reach the database server's files or programs", useGrants}
	serverPowers = Topic{Warning, "server_powers", "the upstream account has powers over the server that sqlward never uses", useGrants}
	extraWrites  = Topic{Warning, "extra_writes", "the upstream account can make changes that no role may", useGrants}
	extraReads   = Topic{Warning, "ungranted_tables", "the upstream account can read tables that no role is granted", useGrants}
	missingRight = Topic{Warning, "missing_grants", "the upstream account lacks rights that the config counts on, so those statements will fail",
		"apply the grants from `sqlward doctor --grants`, or narrow the role"}
)

// The topics about TLS.
var (
	plainUpstream = Topic{Serious, "upstream_tls", "rows cross the network from the database unmasked and unencrypted",
		"add sslmode=verify-full to the upstream, or ssl-mode=VERIFY_IDENTITY on MySQL"}
	unverifiedUpstream = Topic{Warning, "upstream_tls", "the database's certificate is not checked, so someone on the network could pose as it",
		plainUpstream.Fix}
	plainListener = Topic{Warning, "listener_tls", "other machines can reach a listener that has no TLS, and secrets and rows cross it",
		"set tls.cert and tls.key, unless a service mesh or tunnel encrypts the traffic"}
	badCertificate = Topic{Serious, "listener_tls", "the listeners' certificate cannot be used", "replace tls.cert and tls.key"}
)

// The topics about what roles can learn.
var (
	unmaskedSecret = Topic{Serious, "unmasked", "a column that looks like a credential or an identity or account number is not masked",
		"list it under sensitive, with the mask none if it is harmless; if only some roles should see it, list it under their reveal too"}
	detectedOnly = Topic{Note, "detected", "a column is masked only because it looks sensitive, and the rest of this report takes it as unmasked",
		"list it under sensitive, with the mask none if it is harmless"}
	unmaskedPersonal = Topic{Warning, "unmasked", "a column that looks like personal data is not masked", unmaskedSecret.Fix}
	unsampled        = Topic{Note, "unsampled", "a table could not be sampled, so its columns were judged by their names and types alone",
		"look over its columns yourself"}
	noBarrier = Topic{Warning, "view_barrier", "a view hides rows of an ungranted table, but a role's conditions may run on them first and tell what they hold",
		"ALTER VIEW name SET (security_barrier)"}
	noBarriersHere = Topic{Warning, "view_barrier", noBarrier.Summary,
		"this server has no barrier views: if the hidden rows are secret, copy the others to a table and grant that"}
	steeredView = Topic{Warning, "view_by_secret", "a view picks or orders its rows by a masked column, which tells about its values",
		"remove the grant, unless that much is meant to be known"}
	revealingFunction = Topic{Warning, "function", "a function names data that is hidden from the role, and what it returns is not masked",
		"take it out of the role's functions, or remove the grant of the view that calls it, unless its result is harmless"}
	opaqueFunction = Topic{Note, "function", "a function's body cannot be read, so what it reveals and what it needs are unknown",
		"review it yourself, or run doctor once with an account that can read it"}
	revealingTrigger = Topic{Warning, "trigger", "a trigger or rule uses a masked column, and may copy it to where it is not masked, or act on its value",
		"list the columns that it fills under sensitive, and check what it does on a role's writes"}
	reachingTrigger = Topic{Note, "trigger", "a role's writes run a trigger or rule that names an ungranted table",
		"check that this is meant"}
	secretIndex = Topic{Warning, "index_order", "an index orders rows by a masked column: rows read through it come in that order, which ranks the values",
		"if the rank matters, index a hash of the column instead; otherwise nothing needs doing"}
)
