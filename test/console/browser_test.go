package console_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

// chromium is Debian's, whose launcher script works only when installed, so the program behind it is looked for first.
var chromium = install.Package{Name: "chromium", File: "chromium", Dirs: []string{"/usr/lib/chromium"}, Apt: []string{"chromium"}, Check: []string{"--version"}, Want: "Chromium"}

type browser struct {
	t   *testing.T
	ctx context.Context
}

// startBrowser opens Chromium, which chromedp runs without its sandbox only as root. An error in its console fails the test.
func startBrowser(t *testing.T) *browser {
	tool, err := chromium.Get(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(tool.Path), chromedp.Env(tool.Command(ctx).Env...), chromedp.WindowSize(1280, 900),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, complaints := chromedp.Console(ctx), make(chan []string)
	go func() {
		var seen []string
		for message, err := range messages {
			if err != nil {
				break
			}
			if message.IsException() || message.Source == "security" {
				seen = append(seen, message.Text)
			}
		}
		complaints <- seen
	}()
	t.Cleanup(func() {
		closeTab()
		quit()
		cancel()
		if seen := <-complaints; seen != nil {
			t.Errorf("the browser complained: %q", seen)
		}
	})
	return &browser{t, ctx}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("%v; the page shows:\n%s", err, shown)
	}
}

func (b *browser) click(selector chromedp.CSS) {
	b.t.Helper()
	b.do(chromedp.Click(selector))
}

// see waits until an element has a text.
func (b *browser) see(selector chromedp.CSS, text string) {
	b.t.Helper()
	b.do(chromedp.WaitVisible(selector), chromedp.Poll[chromedp.Void](fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, text)))
}

func TestAPersonClicksThroughAProposalMarksAColumnAndStops(t *testing.T) {
	testdb.Each(t, engines, func(t *testing.T, server *testdb.Server) {
		db := server.FreshShop(t)
		s, b := startSite(t, db, ""), startBrowser(t)
		const product = "SELECT name, price FROM products WHERE id = 2"
		b.do(chromedp.Navigate(s.link()))

		// The call, the toast and the count arrive with no reload.
		s.propose(map[string]any{"sql": "UPDATE products SET price = 7.25 WHERE id = 2"})
		b.see("#waiting", "1")
		b.see("#entries", "propose_change")
		b.see("a.toast", "proposer proposes a change")
		b.click("a.toast")

		b.see("#commit:disabled", "Commit")
		b.click("#run")
		b.see(".diff del", "5.00")
		b.see(".diff del + ins", "7.25")
		wantAll(t, s.query(product), `"5.00"`)
		b.click("#commit")
		b.see("#status", "committed")
		wantAll(t, s.query(product), `["Product 2","7.25"]`)

		b.click("#nav-access")
		b.click("[data-table=products]")
		b.click("[data-column=name] button")
		b.see("[data-column=name] button:focus", "Unmark")
		wantAll(t, s.query(product), `["[redacted]","7.25"]`)

		b.do(chromedp.Focus(chromedp.CSS("#stop")), chromedp.KeyEvent(kb.Enter))
		b.see("#sharing", "Nothing is shared")
		wantAll(t, s.query(product), "not_shared")

		s.share("on shop")
		b.see("#switches", "Shared until you turn it off")
	})
}

func TestALinkWithAWrongKeySignsNobodyOut(t *testing.T) {
	s, b := startSite(t, testdb.Get(t, testdb.Postgres18).Shop(), ""), startBrowser(t)
	link := s.link()
	home, _, _ := strings.Cut(link, "/login")
	b.do(chromedp.Navigate(link))
	b.see("#nav-access", "Access")
	for _, path := range []string{"/access#key=wrong", "/"} {
		b.do(chromedp.Navigate(home + path))
		b.see("#nav-access", "Access")
	}
}
