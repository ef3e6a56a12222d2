package console

import (
	"slices"
	"time"

	"github.com/sqlward/sqlward/proxy/activity"
)

const (
	chartBars   = 60
	chartHeight = 100
	// lowestBar keeps one refusal visible beside a million reads.
	lowestBar = 4
)

type period struct {
	name, label, start string
	bar                time.Duration
}

var periods = []period{
	{"", "Hour", "An hour ago", time.Minute},
	{"day", "Day", "A day ago", 24 * time.Minute},
	{"month", "Month", "30 days ago", activity.Retention / chartBars},
}

// A chart is drawn in units of one bar's width, and of a hundredth of its height.
type chart struct {
	activity.Count
	Period, Start string
	Periods       []option
	Bars          []bar
}

// A bar has the refused on top of the allowed.
type bar struct {
	activity.Count
	AllowedTop, AllowedHeight, RefusedTop, RefusedHeight int64
}

func drawChart(v *visit, index *activity.Index, filter activity.Filter) (*chart, error) {
	chosen := periods[max(0, slices.IndexFunc(periods, func(p period) bool { return p.name == v.FormValue("period") }))]
	from := time.Now().Truncate(chosen.bar).Add(-(chartBars - 1) * chosen.bar)
	counts, err := index.Counts(v.Context(), filter, from, chosen.bar, chartBars)
	c := &chart{Period: chosen.name, Start: chosen.start}
	for _, p := range periods {
		c.Periods = append(c.Periods, option{Value: p.label, Label: p.label, Link: v.link("period", p.name), Chosen: p == chosen})
	}
	var peak int64
	for _, count := range counts {
		c.Allowed, c.Refused, peak = c.Allowed+count.Allowed, c.Refused+count.Refused, max(peak, count.Allowed+count.Refused)
	}
	height := func(n int64) int64 {
		if n == 0 {
			return 0
		}
		return max(lowestBar, n*(chartHeight-lowestBar)/peak)
	}
	for _, count := range counts {
		b := bar{Count: count, AllowedHeight: height(count.Allowed), RefusedHeight: height(count.Refused)}
		b.AllowedTop = chartHeight - b.AllowedHeight
		b.RefusedTop = b.AllowedTop - b.RefusedHeight
		c.Bars = append(c.Bars, b)
	}
	return c, err
}
