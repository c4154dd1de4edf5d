package e2e

import (
	"fmt"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
)

// inZone puts the browser in a time zone.
func (b *browser) inZone(zone string) *browser {
	_, err := chromedp.Call(b.tab, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})
	require.NoError(b, err)
	return b
}

// setHidden minimises the browser's window, or brings it back.
func (b *browser) setHidden(hidden bool) *browser {
	b.Helper()
	window, err := chromedp.Call(b.tab, cdpbrowser.GetWindowForTarget, cdpbrowser.GetWindowForTargetParams{})
	require.NoError(b, err)
	bounds := &cdpbrowser.Bounds{WindowState: cdpbrowser.WindowStateNormal}
	if hidden {
		bounds.WindowState = cdpbrowser.WindowStateMinimized
	}
	_, err = chromedp.Call(b.tab, cdpbrowser.SetWindowBounds, cdpbrowser.SetWindowBoundsParams{WindowID: window.WindowID, Bounds: bounds})
	require.NoError(b, err)
	b.until("the window", func() bool { return b.eval("document.hidden") == fmt.Sprint(hidden) })
	return b
}

// place returns where on the screen something is.
func (b *browser) place(selector string) gjson.Result {
	return gjson.Parse(b.eval(fmt.Sprintf("JSON.stringify(document.querySelector(%q).getBoundingClientRect())", selector)))
}

func (b *browser) pointAt(selector string) {
	b.Helper()
	box := b.place(selector)
	b.do(chromedp.MouseEvent("mouseMoved", box.Get("x").Num+4, box.Get("y").Num+4))
}

// press clicks with the mouse, and so only on what is on the screen.
func (b *browser) press(selector string) {
	b.Helper()
	box := b.place(selector)
	b.do(chromedp.MouseClickXY(box.Get("x").Num+4, box.Get("y").Num+4))
}

func TestFiguresStayTrueAndStillUnderThePointer(t *testing.T) {
	w := parallel(t)
	s := w.serve()
	send := func(spans ...spantest.Span) { w.send(s.http, spantest.Traces(spans...)) }
	send(spantest.Span{ID: 1, At: time.Now(), Server: "quiet"})
	b := w.open(s.process).sees("#total-calls", "^1$").sees("#connection", "^live$")

	b.pointAt("#total-calls")
	b.eval(`window.tile = document.querySelector(".tile")`)
	send(spantest.Span{ID: 2, At: time.Now(), Server: "shop"}, spantest.Span{ID: 3, At: time.Now(), Server: "shop"})
	b.sees("#total-calls", "^3$").sees("#servers .row", `^shop\|quiet$`).sees("#connection", "^live$")
	assert.Equal(t, "true", b.eval(`tile.matches(":hover")`))

	// A new server, and a call that is running, would both push the row down.
	const row = "#servers tbody tr:last-child"
	b.pointAt(row)
	before := b.place(row).Get("y").Num
	send(spantest.Span{ID: 4, At: time.Now(), Server: "quiet"}, spantest.Span{ID: 5, At: time.Now(), Server: "quiet"},
		spantest.Span{ID: 6, At: time.Now(), Server: "new", Outcome: mcpspan.Pending})
	b.sees(row, "quiet 3 ").sees("#connection", "partly paused")
	assert.InDelta(t, before, b.place(row).Get("y").Num, 0)
	b.pointAt("h1")
	b.sees("#servers .row", `^quiet\|shop\|new$`).sees("#running", "new search").sees("#connection", "^live$")

	total := b.text("#total-calls")
	b.eval(`getSelection().selectAllChildren(document.querySelector("#total-calls"))`)
	send(spantest.Span{ID: 7, At: time.Now(), Outcome: mcpspan.ToolError})
	b.sees("#errors", "^1$").sees("#connection", "partly paused")
	assert.Equal(t, total, b.eval("getSelection()"))
	b.eval("getSelection().removeAllRanges()")
	b.sees("#total-calls", "^7$").sees("#connection", "^live$")

	b.setHidden(true).sees("#connection", "^connecting$")
	send(spantest.Span{ID: 8, At: time.Now()})
	b.setHidden(false).sees("#total-calls", "^8$").sees("#connection", "^live$")
}

func TestAnOpenCardFollowsItsCall(t *testing.T) {
	w := parallel(t)
	s := w.serve()
	send := func(spans ...spantest.Span) { w.send(s.http, spantest.Traces(spans...)) }
	others := func(from uint64, count int) (spans []spantest.Span) {
		for n := range uint64(count) {
			spans = append(spans, spantest.Span{ID: from + n, At: time.Now(), Tool: "other"})
		}
		return spans
	}
	running := func(id uint64, tool string) spantest.Span {
		return spantest.Span{ID: id, At: time.Now(), Tool: tool, Outcome: mcpspan.Pending, With: object{mcpspan.Arguments: `{"fruit":"pear"}`}}
	}
	end := func(call spantest.Span) {
		call.Outcome = mcpspan.OK
		call.Millis = 1500
		call.With[mcpspan.Result] = call.Tool + " is done"
		send(call)
	}
	slow := running(1, "slow")
	slower := running(2, "slower")
	send(append(others(100, 50), slow, slower)...)
	b := w.open(s.process).sees("#feed", "slow 0 ms running").sees("#connection", "^live$")
	b.eval(`document.querySelectorAll(".card:has(.busy)").forEach(card => card.open = true)`)
	b.sees(".card[open] .body", `pear.*\|.*pear`)
	b.eval("scrollTo(0, document.body.scrollHeight)")

	end(slow)
	b.sees(".card[open]", `slower 0 ms running.*\|.*slow 1.5 s .*pear.*slow is done`)
	// These push both out of the feed.
	send(others(200, 60)...)
	b.sees("#held", "Show 60 new")
	end(slower)
	b.sees(".card[open]", `slower 1.5 s .*slower is done.*\|`)

	require.Positive(t, gjson.Parse(b.eval("scrollY")).Num)
	b.press("#held")
	b.until("the new cards", func() bool { return b.eval(`document.querySelectorAll(".card").length`) == "62" })
	b.sees(".card[open]", `slower is done.*\|.*slow is done`)
	assert.Positive(t, b.place(".card").Get("y").Num, "the newest is on the screen")
	b.sees("#total-calls", "^112$")
}

func TestAnOpenCardStaysOneWhenASecondObserverJoinsItsCall(t *testing.T) {
	w := parallel(t)
	s := w.serve()
	atClient := spantest.Span{ID: 1, At: time.Now(), Position: mcpspan.AtClient, Outcome: mcpspan.Pending}
	w.send(s.http, spantest.Traces(atClient))
	b := w.open(s.process).sees("#feed", "running").sees("#connection", "^live$")
	b.openCards()

	atClient.Outcome = mcpspan.OK
	atClient.Millis = 20
	atServer := spantest.Span{ID: 2, Parent: 1, Trace: 1, At: atClient.At.Add(time.Millisecond), Millis: 10, With: object{mcpspan.Result: "pears"}}
	w.send(s.http, spantest.Traces(atClient, atServer))
	b.sees(".card[open]", "20 ms .*pears").sees("#held", "Show 0 new")
	assert.Equal(t, "1", b.eval(`document.querySelectorAll(".card").length`))
}
