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
	"github.com/toolspan/toolspan/internal/deliver/will"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// lastSendTimeout is how long an exit waits for another collector. What is left goes out with the next run.
const lastSendTimeout = time.Second

// deliveryFlags say where the records of wrap and proxy go.
type deliveryFlags struct {
	otlp                               string
	sendContent, sendErrors, noContent bool
}

func newDeliveryFlags(cmd *cobra.Command) *deliveryFlags {
	f := &deliveryFlags{}
	cmd.Flags().StringVar(&f.otlp, "otlp", "",
		"send to the collector at this OTLP/HTTP `URL`, not to this machine's serve; $"+otlpclient.TokenEnv+" holds its token")
	cmd.Flags().BoolVar(&f.sendContent, "send-content", false, "with --otlp, send arguments, results, errors and output streams too")
	cmd.Flags().BoolVar(&f.sendErrors, "send-errors", false, "with --otlp, send the text of errors too, which can quote arguments and results")
	cmd.Flags().BoolVar(&f.noContent, "no-content", false, "record no arguments, results, output streams or text of errors")
	cmd.MarkFlagsMutuallyExclusive("send-content", "no-content")
	cmd.MarkFlagsMutuallyExclusive("send-errors", "no-content")
	return f
}

// forbidsContent reports whether the flags rule out content. It leaves the machine only if the user says so.
func (f *deliveryFlags) forbidsContent() bool { return f.noContent || (f.otlp != "" && !f.sendContent) }

// delivery is where wrap or proxy records to, and how.
type delivery struct {
	spoolDir string
	redactor *redact.Redactor
	// finish must be called once recording has ended. It makes a last try to send what is left.
	finish func()
}

// startDelivery prepares to record to serve's inbox or, with --otlp, to an outbox that it starts to send from.
func (a *app) startDelivery(cmd *cobra.Command, flags *deliveryFlags) (*delivery, error) {
	redactor, err := a.deliveryRedactor(flags)
	if err != nil {
		// The server must start all the same. The user's own rules are unknown, so no content is safe to keep.
		say(cmd, "toolspan: recording no content: %v", err)
		redactor = redact.WithoutContent()
	}
	if flags.otlp == "" {
		return &delivery{spoolDir: a.dir().Inbox(), redactor: redactor, finish: func() {}}, nil
	}
	token := os.Getenv(otlpclient.TokenEnv)
	_ = os.Unsetenv(otlpclient.TokenEnv) // The wrapped server inherits the environment, and must not see the token.
	sender, err := otlpclient.NewSender(cmd.Context(), flags.otlp, configtls.ClientConfig{}, otlpclient.Token(token))
	if err != nil {
		return nil, fmt.Errorf("--otlp: %w", err)
	}
	// Each destination has an outbox of its own, so that nothing recorded for one is sent to another.
	outbox := filepath.Join(a.dir().Outbox(), fmt.Sprintf("%016x", xxh3.HashString(sender.Endpoint.String())))
	courier := &otlpclient.Courier{Sender: sender, Dir: outbox, Logger: a.logger}
	reader := deliver.SpoolReader(outbox, courier.Deliver, a.logger, courier.NoteLoss)
	var sending worker.Worker
	sending.Start(func(ctx context.Context) {
		will.Execute(outbox)
		reader.Run(ctx)
	})
	finish := func() {
		ctx, cancel := context.WithTimeout(context.Background(), lastSendTimeout)
		defer cancel()
		if err := sending.Stop(ctx); err != nil {
			return
		}
		_ = reader.Drain(ctx)
	}
	return &delivery{spoolDir: outbox, redactor: redactor, finish: finish}, nil
}

// deliveryRedactor returns a redactor with the rules of the last serve.
func (a *app) deliveryRedactor(flags *deliveryFlags) (*redact.Redactor, error) {
	plan, err := a.served()
	if err != nil {
		return nil, err
	}
	if !flags.forbidsContent() {
		return redact.New(plan.Redaction)
	}
	if flags.sendErrors {
		return redact.NewErrorsOnly(plan.Redaction)
	}
	plan.Redaction.Content = false
	return redact.New(plan.Redaction)
}
