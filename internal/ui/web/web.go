// Package web is the built-in page: five pages of server-rendered HTML on the public views, with one small script.
// Recorded text reaches it only through html/template, which keeps it text.
package web

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"time"
	_ "time/tzdata" // a browser may be in any zone, and the server may know none

	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/ui/claudehome"
	"github.com/toolspan/toolspan/internal/ui/signin"
)

//go:embed templates/*.html static/*
var files embed.FS

// Site is the page's handler. It must be behind a signin.Gate.
type Site struct {
	// Writer accepts drift, Reader shows an admin everything, and Viewer, which may be nil, shows no content.
	Writer, Reader, Viewer *connection.DB
	// Home is Claude Code's folder, or nil on a shared server. AllowEdit lets its agents be edited.
	Home      *claudehome.Home
	AllowEdit bool
	Logger    *zap.Logger

	templates *template.Template
}

// policy lets a page load only its own files. Recorded HTML is shown in a sandboxed frame, which inherits it.
const policy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Handler returns the routes.
func (s *Site) Handler() http.Handler {
	s.templates = template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/*.html"))
	mux := http.NewServeMux()
	for pattern, show := range map[string]func(*visit) (string, any){
		"GET /{$}": nowPage, "GET /calls": callsPage, "GET /call": callPage, "GET /card": cardPart,
		"GET /tools": toolsPage, "GET /sessions": sessionsPage, "GET /analytics": analyticsPage,
	} {
		mux.Handle(pattern, s.handle(func(w http.ResponseWriter, v *visit) {
			name, data := show(v)
			s.respond(w, v, name, data)
		}))
	}
	mux.Handle("GET /live", s.handle(s.live))
	mux.Handle("GET /calls.csv", s.handle(s.exportCalls))
	mux.Handle("POST /accept", s.handle(s.accept))
	mux.Handle("POST /agent", s.handle(s.saveAgent))
	mux.Handle("GET /static/", http.FileServerFS(files))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store"} {
			w.Header().Set(name, value)
		}
		mux.ServeHTTP(w, r)
	})
}

func (s *Site) handle(serve func(http.ResponseWriter, *visit)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{request: r, site: s, store: s.Reader, Query: r.URL.Query(), Person: signin.PersonOf(r.Context()), zone: time.Local}
		if !v.Person.Admin {
			v.store = s.Viewer
		}
		if v.store == nil {
			http.Error(w, "Viewers need a ClickHouse login of their own: set viewer_dsn in the web extension's config.", http.StatusForbidden)
			return
		}
		if cookie, err := r.Cookie("toolspan_zone"); err == nil {
			name, _ := url.QueryUnescape(cookie.Value)
			if zone, err := time.LoadLocation(name); err == nil && name != "" {
				v.zone = zone
			}
		}
		if cookie, err := r.Cookie("toolspan_theme"); err == nil {
			v.Theme = cookie.Value
		}
		serve(w, v)
	})
}

func (s *Site) respond(w http.ResponseWriter, v *visit, name string, data any) {
	if v.wait(); v.err != nil {
		name, data = "problem", struct {
			*visit
			Problem string
		}{v, v.err.Error()}
	}
	html, err := s.render(name, data)
	if err != nil {
		s.Logger.Error("A page could not be rendered", zap.Error(err))
		http.Error(w, "The page could not be rendered.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if v.err != nil {
		w.WriteHeader(v.status)
	}
	_, _ = w.Write(html)
}

func (s *Site) render(name string, data any) ([]byte, error) {
	var out bytes.Buffer
	err := s.templates.ExecuteTemplate(&out, name, data)
	return bytes.ToValidUTF8(out.Bytes(), []byte("\uFFFD")), err
}
