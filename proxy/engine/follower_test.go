package engine

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sqlward/sqlward/policy"
)

// A fakeServer names each catalog after its state.
type fakeServer struct {
	version              Version
	size                 int
	locked, full         bool
	surveyTime, loadTime time.Duration
	surveys              int
}

func (s *fakeServer) Version(context.Context) (Version, error) { return s.version, nil }
func (*fakeServer) Close()                                     {}

func (s *fakeServer) Survey(context.Context) (Survey, error) {
	s.surveys++
	catalog := &policy.Catalog{Database: fmt.Sprint(s.version.Text, s.size), Incomplete: s.locked}
	digest := fmt.Sprint(s.size)
	time.Sleep(s.surveyTime)
	return Survey{Digest: digest, Load: func(context.Context) (*policy.Catalog, error) {
		time.Sleep(s.loadTime)
		return catalog, nil
	}}, nil
}

type followed struct {
	*fakeServer
	Follower Follower
	t        *testing.T
}

func follow(t *testing.T, s *fakeServer) *followed {
	return &followed{s, Follower{Aside: func(job func(context.Context, Surveyor) error) <-chan error {
		done, second := make(chan error, 1), *s
		go func() {
			if second.full {
				done <- errors.New("too many connections")
			} else {
				done <- job(t.Context(), &second)
			}
		}()
		return done
	}}, t}
}

// expect lets some time pass, and checks the catalog and how long the caller waits for it.
func (f *followed) expect(after time.Duration, name string, wait time.Duration) *policy.Catalog {
	f.t.Helper()
	time.Sleep(after)
	began := time.Now()
	catalog, err := f.Follower.Current(f.t.Context(), f.fakeServer)
	if err != nil || catalog.Database != name || time.Since(began) != wait {
		f.t.Fatalf("got %+v (%v) after %s, want %s after %s", catalog, err, time.Since(began), name, wait)
	}
	return catalog
}

func TestStatementsWaitForDDLButNotForASlowSurvey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, &fakeServer{version: Version{Text: "a"}, surveyTime: 2 * time.Second})
		first := f.expect(0, "a0", 2*time.Second)
		f.version.Text = "elsewhere"
		if f.expect(0, "a0", 2*time.Second) != first {
			t.Error("a hint alone gave a new catalog")
		}
		f.version.Text, f.size = "b", 1
		f.expect(time.Hour, "b1", 2*time.Second)

		f.size = 2
		f.expect(time.Hour, "b1", 0)
		f.expect(time.Second, "b1", 0)
		f.expect(2*time.Second, "b2", 0)

		f.size, f.full = 3, true
		f.expect(time.Hour, "b2", 0)
		f.expect(time.Second, "b3", 2*time.Second)
	})
}

func TestASurveyFromBeforeDDLIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, &fakeServer{version: Version{"a", true}, surveyTime: time.Millisecond, loadTime: time.Second})
		f.expect(0, "a0", time.Second+time.Millisecond)
		f.size = 1
		f.expect(time.Hour, "a0", time.Millisecond)
		f.version.Text, f.size = "b", 0
		f.expect(0, "b0", time.Second+time.Millisecond)
		f.expect(5*time.Second, "b0", 0)
	})
}

func TestAnIncompleteCatalogIsSoonReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, &fakeServer{version: Version{"a", true}, locked: true, surveyTime: time.Millisecond})
		f.expect(0, "a0", time.Millisecond)
		f.locked = false
		if f.expect(10*time.Millisecond, "a0", time.Millisecond).Incomplete {
			t.Error("it is still incomplete")
		}
		if f.expect(10*time.Millisecond, "a0", 0); f.surveys != 2 {
			t.Errorf("%d surveys", f.surveys)
		}
	})
}
