package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/dashboards"
	"github.com/toolspan/toolspan/internal/ui/signin"
)

func (a *app) grafanaCommand() *cobra.Command {
	var p dashboards.Provisioning
	cmd := &cobra.Command{Use: "grafana DIR", Short: "Write Grafana's data source, dashboards and alerts for this store", Args: cobra.ExactArgs(1)}
	cmd.Flags().StringVar(&p.Webhook, "webhook", "", "send alerts to this `URL`")
	cmd.Flags().StringVar(&p.Host, "host", "", "ClickHouse's host as Grafana sees it, if that differs")
	cmd.Flags().StringVar(&p.Path, "path", "", "DIR as Grafana sees it, if that differs, as in a container")
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, args []string) error {
		if hook, err := url.Parse(p.Webhook); p.Webhook != "" && (err != nil || hook.Host == "") {
			return errors.New("--webhook must look like https://HOST/PATH")
		}
		login := db.reader.Login()
		if db.engine == nil {
			password, err := signin.LoadToken(a.dir().GrafanaPassword())
			if err != nil {
				return err
			}
			if login, err = db.writer.CreateReader(ctx, password); err != nil {
				say(cmd, "The files name a read-only login that could not be created: %v", err)
			}
		}
		host, port, err := net.SplitHostPort(login.Address)
		if err != nil {
			return errors.New("the ClickHouse address needs its port")
		}
		dir, err := filepath.Abs(args[0])
		if err != nil {
			return err
		}
		p.Port, _ = strconv.Atoi(port) // the store has connected to it
		p.Host, p.Path = cmp.Or(p.Host, host), cmp.Or(p.Path, filepath.ToSlash(dir))
		p.Database, p.User, p.Password, p.HTTP, p.TLS = login.Database, login.User, login.Password, login.HTTP, login.TLS
		if err := p.Write(dir); err != nil {
			return err
		}
		say(cmd, "Wrote %s. Its YAML files hold a password, so only you can read them; Grafana must run as you, or be given them.\n"+
			"Start Grafana with GF_PATHS_PROVISIONING=%s and GF_PLUGINS_PREINSTALL_SYNC=grafana-clickhouse-datasource.", dir, p.Path)
		if db.engine != nil {
			say(cmd, "The embedded ClickHouse answers only on this machine, while toolspan serve runs.")
		}
		return nil
	})
	return cmd
}
