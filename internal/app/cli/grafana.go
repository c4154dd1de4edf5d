package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/dashboards"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/ui/signin"
)

func (a *app) grafanaCommand() *cobra.Command {
	var files dashboards.Provisioning
	cmd := &cobra.Command{
		Use:   "grafana DIR",
		Short: "Write Grafana's data source, dashboards and alerts for this store",
		Args:  cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&files.Webhook, "webhook", "", "send alerts to this `URL`")
	cmd.Flags().StringVar(&files.Host, "host", "", "ClickHouse's host as Grafana sees it, if that differs")
	cmd.Flags().StringVar(&files.Path, "path", "", "DIR as Grafana sees it, if that differs, as in a container")
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, args []string) error {
		if files.Webhook != "" && !hasHost(files.Webhook) {
			return errors.New("--webhook must look like https://HOST/PATH")
		}
		login, err := a.grafanaLogin(ctx, cmd, db)
		if err != nil {
			return err
		}
		if err := useLogin(&files, login); err != nil {
			return err
		}
		dir, err := filepath.Abs(args[0])
		if err != nil {
			return err
		}
		files.Path = cmp.Or(files.Path, filepath.ToSlash(dir))
		if err := files.Write(dir); err != nil {
			return err
		}
		say(cmd, "Wrote %s. Its YAML files hold a password, so only you can read them; Grafana must run as you, or be given them.\n"+
			"Start Grafana 12.1 or newer with GF_PATHS_PROVISIONING=%s and GF_PLUGINS_PREINSTALL_SYNC=grafana-clickhouse-datasource.", dir, files.Path)
		if len(login.Special) > 0 {
			say(cmd, "Grafana's data source has no setting for this of the DSN: %s. It connects straight to %s, by that name; --host gives another.",
				strings.Join(login.Special, ", "), files.Host)
		}
		if db.engine != nil {
			say(cmd, "The embedded ClickHouse answers only on this machine, while toolspan serve runs.")
		}
		return nil
	})
	return cmd
}

func hasHost(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != ""
}

// grafanaLogin returns a login that can only read. The embedded engine has one, and on an external server it is created.
func (a *app) grafanaLogin(ctx context.Context, cmd *cobra.Command, db *database) (connection.Login, error) {
	if db.engine != nil {
		return db.reader.Login(), nil
	}
	password, err := signin.LoadToken(a.dir().GrafanaPassword())
	if err != nil {
		return connection.Login{}, err
	}
	login, err := db.writer.CreateReader(ctx, password)
	if err != nil {
		// The files are still of use, since an administrator can create the login that they name.
		say(cmd, "The files name a read-only login that could not be created: %v", err)
	}
	return login, nil
}

// useLogin makes the data source connect with a login. A host that the user has given stays.
func useLogin(files *dashboards.Provisioning, login connection.Login) error {
	host, port, err := net.SplitHostPort(login.Address)
	if err != nil {
		return errors.New("the ClickHouse address needs its port")
	}
	files.Host = cmp.Or(files.Host, host)
	files.Port, _ = strconv.Atoi(port) // The store has just connected to this port.
	files.Database = login.Database
	files.User = login.User
	files.Password = login.Password
	files.HTTP = login.HTTP
	files.TLS = login.TLS
	files.SkipVerify = login.SkipVerify
	files.HTTPPath = login.Path
	files.DialTimeout = login.DialTimeout
	files.QueryTimeout = login.ReadTimeout
	return nil
}
