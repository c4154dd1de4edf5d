package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/collector/distribution"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/importer"
)

const maxRedactFile = 256 << 20

var masks = regexp.MustCompile(`\[REDACTED:([\w-]+)\]`)

func (a *app) redactCommand() *cobra.Command {
	var configs []string
	cmd := &cobra.Command{
		Use: "redact FILE", Short: "Print a file as redaction would leave it, uncapped; nothing is stored", Args: cobra.ExactArgs(1),
		Long: "Print a file, or standard input for -, with its secrets masked, and count the masks by rule.\nThe rules are those of the last serve, or of --config.",
	}
	cmd.Flags().StringArrayVar(&configs, "config", nil, "take the rules from this Collector YAML `FILE`")
	cmd.RunE = interruptible(func(ctx context.Context, cmd *cobra.Command, args []string) error {
		plan, err := a.served()
		if len(configs) > 0 {
			var configured *distribution.Plan
			if configured, err = (distribution.Options{Configs: configs, DataDir: a.dir(), LogLevel: a.logLevel}).Plan(ctx); err == nil {
				plan = *configured
			}
		}
		if err != nil {
			return err
		}
		redactor, err := redact.New(plan.Redaction)
		if err != nil {
			return err
		}
		from := cmd.InOrStdin()
		if args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			from = file
		}
		data, err := io.ReadAll(io.LimitReader(importer.Decoded(from), maxRedactFile+1))
		if err == nil && len(data) > maxRedactFile {
			err = fmt.Errorf("%s is larger than 256 MiB; try a part of it", args[0])
		}
		if err != nil {
			return err
		}
		return printRedacted(cmd, redactor, string(data))
	})
	return cmd
}

func printRedacted(cmd *cobra.Command, redactor *redact.Redactor, text string) error {
	pieces := strings.Lines(text)
	if json.Valid([]byte(text)) { // one document is read as one, over all its lines
		pieces = slices.Values([]string{text})
	}
	out, counts := bufio.NewWriter(cmd.OutOrStdout()), map[string]int{}
	stream := redact.Lines{Uncapped: true}
	for piece := range pieces {
		line := strings.TrimRight(piece, "\r\n")
		safe := stream.Next(redactor, line)
		for _, match := range masks.FindAllStringSubmatch(safe, -1) {
			counts[match[1]]++
		}
		if terminal.Is(cmd.OutOrStdout()) {
			safe = terminal.Paragraph(safe)
		}
		_, _ = out.WriteString(safe + piece[len(line):]) // Flush reports it
	}
	if err := out.Flush(); err != nil {
		return err
	}
	for _, rule := range slices.Sorted(maps.Keys(counts)) {
		say(cmd, "%6d %s", counts[rule], rule)
	}
	return nil
}
