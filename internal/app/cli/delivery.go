package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/config/configtls"

	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// lastSend is how long an exit waits for another collector. What is left goes out with the next run.
const lastSend = time.Second

// deliveryFlags say where the records of wrap and proxy go.
type deliveryFlags struct {
	otlp               string
	content, noContent bool
}

func newDeliveryFlags(cmd *cobra.Command) *deliveryFlags {
	f := &deliveryFlags{}
	cmd.Flags().StringVar(&f.otlp, "otlp", "", "send to the collector at this OTLP/HTTP `URL`, not to this machine's serve; $"+otlpclient.TokenEnv+" holds its token")
	cmd.Flags().BoolVar(&f.content, "send-content", false, "with --otlp, send arguments, results and output streams too")
	cmd.Flags().BoolVar(&f.noContent, "no-content", false, "record no arguments, results or output streams")
	cmd.MarkFlagsMutuallyExclusive("send-content", "no-content")
	return f
}

// delivery is a spool to record to, and whatever empties it.
type delivery struct {
	dir      string
	redactor *redact.Redactor
	finish   func()
}

func (a *app) startDelivery(cmd *cobra.Command, flags *deliveryFlags) (*delivery, error) {
	d := &delivery{dir: a.dir().Inbox(), finish: func() {}}
	plan, err := a.served()
	if flags.noContent || flags.otlp != "" && !flags.content {
		plan.Redaction.Content = false
	}
	if err == nil {
		d.redactor, err = redact.New(plan.Redaction)
	}
	if err != nil { // the server must start all the same, and the user's own rules are unknown
		say(cmd, "toolspan: recording no content: %v", err)
		d.redactor = redact.WithoutContent()
	}
	if flags.otlp == "" {
		return d, nil
	}
	token := os.Getenv(otlpclient.TokenEnv)
	_ = os.Unsetenv(otlpclient.TokenEnv) // it is not the wrapped server's to see
	sender, err := otlpclient.NewSender(cmd.Context(), flags.otlp, configtls.ClientConfig{}, func() string { return token })
	if err != nil {
		return nil, fmt.Errorf("--otlp: %w", err)
	}
	d.dir = filepath.Join(a.dir().Outbox(), fmt.Sprintf("%016x", xxh3.HashString(sender.Endpoint.String())))
	reader := deliver.SpoolReader(d.dir, sender.Sink().Deliver, a.logger, func() {})
	var sending worker.Worker
	sending.Start(reader.Run)
	d.finish = func() {
		ctx, cancel := context.WithTimeout(context.Background(), lastSend)
		defer cancel()
		if sending.Stop(ctx) == nil {
			_ = reader.Drain(ctx)
		}
	}
	return d, nil
}
