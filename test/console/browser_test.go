package console

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/cdp"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

var screenshots = flag.String("screenshots", "", "directory for pictures of the views")

const patience = 2 * grouptest.Patience

type object = map[string]any

// A browser is Chromium, driven over its DevTools protocol.
type browser struct {
	*cdp.Client
	faults sync.Map // by session: an exception that the page did not catch, or a breach of its policy
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startBrowser(t *testing.T) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil {
		testpeer.Missing(t, err.Error())
	}
	dir, err := os.MkdirTemp("", "chromium")
	check(t, err)
	cmd := exec.Command(program, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--disable-background-timer-throttling", "--remote-debugging-port=0", "--user-data-dir="+dir, "about:blank")
	if os.Geteuid() == 0 { // It refuses to start otherwise.
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.Env = append(os.Environ(), "HOME="+dir, "TMPDIR="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		_ = os.RemoveAll(dir) // A dying child may still write there, which would fail a t.TempDir.
	})
	var portAndPath []string
	grouptest.Eventually(t, "Chromium to listen", func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, "DevToolsActivePort"))
		portAndPath = strings.Fields(string(text))
		return len(portAndPath) == 2
	})
	b := new(browser)
	b.Client, err = cdp.StartWithURL(context.Background(), "ws://127.0.0.1:"+strings.Join(portAndPath, ""), nil)
	check(t, err)
	go func() {
		for event := range b.Event() {
			if event.Method == "Runtime.exceptionThrown" || event.Method == "Log.entryAdded" && bytes.Contains(event.Params, []byte(`"source":"security"`)) {
				b.faults.Store(event.SessionID, string(event.Params))
			}
		}
	}()
	return b
}

// A page is a window of the browser.
type page struct {
	t       *testing.T
	browser *browser
	session string
}

func (b *browser) open(t *testing.T, url string) *page {
	p := &page{t: t, browser: b}
	target := p.call("Target.createTarget", object{"url": "about:blank", "newWindow": true}).TargetID
	p.session = p.call("Target.attachToTarget", object{"targetId": target, "flatten": true}).SessionID
	t.Cleanup(func() {
		if fault, found := b.faults.Load(p.session); found {
			t.Errorf("the page had a fault: %s", fault)
		}
		p.call("Target.closeTarget", object{"targetId": target})
	})
	p.call("Runtime.enable", object{})
	p.call("Log.enable", object{})
	p.call("Emulation.setFocusEmulationEnabled", object{"enabled": true})
	p.call("Emulation.setDeviceMetricsOverride", object{"width": 1280, "height": 760, "deviceScaleFactor": 1, "mobile": false})
	p.call("Page.navigate", object{"url": url})
	p.await("nav", "Overview")
	return p
}

// A result has the fields that the tests need of any call's.
type result struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value any }
}

func (p *page) call(method string, params object) (r result) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	raw, err := p.browser.Call(ctx, p.session, method, params)
	check(p.t, err)
	check(p.t, json.Unmarshal(raw, &r))
	return r
}

// evaluate returns the value of an expression, as text.
func (p *page) evaluate(format string, args ...any) string {
	p.t.Helper()
	return fmt.Sprint(p.call("Runtime.evaluate", object{"expression": fmt.Sprintf(format, args...), "returnByValue": true}).Result.Value)
}

func (p *page) until(format string, args ...any) {
	p.t.Helper()
	for giveUp := time.Now().Add(patience); p.evaluate(format, args...) != "true"; time.Sleep(25 * time.Millisecond) {
		if time.Now().After(giveUp) {
			p.t.Fatalf("timed out on %s\nThe page says:\n%s", fmt.Sprintf(format, args...), p.evaluate("document.body.innerText.slice(0, 3000)"))
		}
	}
}

// await waits until each text is in some element that the selector matches.
func (p *page) await(selector string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.until("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text)
	}
}

// click clicks the first match whose text starts so.
func (p *page) click(selector, text string) {
	p.t.Helper()
	p.until("[...document.querySelectorAll(%q)].find(e => e.textContent.startsWith(%q))?.dispatchEvent(new MouseEvent('click', {bubbles: true}))", selector, text)
}

func (p *page) press(keys ...string) {
	p.t.Helper()
	for _, key := range keys {
		down := object{"type": "keyDown", "key": key}
		if key == "Enter" {
			down["text"] = "\r"
		}
		p.call("Input.dispatchKeyEvent", down)
		p.call("Input.dispatchKeyEvent", object{"type": "keyUp", "key": key})
	}
}

// enter types over what a box holds, and presses Enter.
func (p *page) enter(selector, text string) {
	p.t.Helper()
	p.until("(box => (box.focus(), box.select(), true))(document.querySelector(%q))", selector)
	p.call("Input.insertText", object{"text": text})
	p.press("Enter")
}

// view goes to a view by its key.
func (p *page) view(key, title string) {
	p.t.Helper()
	p.press("Escape", key)
	p.await("h1", title)
}

func (p *page) screenshot(name string) {
	if *screenshots != "" {
		check(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), p.call("Page.captureScreenshot", object{}).Data, 0o644))
	}
}
