package proxy

import (
	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/wire"
)

// The packages policy and wire know nothing of each other. They give their codes, ops and classes
// the same values, which a test holds them to.

func orderOf(verdict *policy.Verdict) wire.Order {
	order := wire.Order{
		Read:              verdict.Kind == policy.KindRead,
		Write:             verdict.Kind == policy.KindWrite,
		Inner:             verdict.Inner,
		Copy:              (*wire.CopyFormat)(verdict.Copy),
		NeedsPlan:         verdict.NeedsPlan,
		NeedsSession:      verdict.NeedsSession,
		RunsUserCode:      verdict.RunsUserCode,
		ChangesIndirectly: verdict.ChangesIndirectly,
		PlansWrite:        verdict.PlansWrite,
		Lists:             verdict.Keep != nil,
		Secretive:         verdict.Secretive,
	}
	for _, step := range verdict.Steps {
		var settings []wire.Setting
		for _, setting := range step.Settings {
			settings = append(settings, wire.Setting(setting))
		}
		order.Steps = append(order.Steps, wire.Step{Op: wire.Op(step.Op), Name: step.Name, Text: step.Text, Settings: settings})
	}
	return order
}

func policyParams(params []wire.Param) []policy.Param {
	var converted []policy.Param
	for _, param := range params {
		converted = append(converted, policy.Param(param))
	}
	return converted
}

func wireRefusal(refusal *policy.Refusal) *wire.Refusal {
	return &wire.Refusal{Code: wire.Code(refusal.Code), Reason: refusal.Reason, Missing: wire.Object(refusal.Missing)}
}
