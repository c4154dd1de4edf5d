package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/collector/distribution"
	"github.com/toolspan/toolspan/internal/ui/signin"
)

func announce(cmd *cobra.Command, plan *distribution.Plan, shared bool) {
	var text strings.Builder
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "  %-10s %s\n", label, value)
		}
	}
	for _, l := range plan.Listeners {
		if l.Flag != "--page" {
			line(l.What, l.Address)
		}
	}
	for _, source := range plan.Sources {
		found := slices.DeleteFunc(slices.Clone(source.Paths), func(path string) bool {
			_, err := os.Stat(path)
			return err != nil
		})
		if len(found) > 0 {
			line("Reads", source.What+" in "+strings.Join(found, ", "))
		} else if len(source.Paths) > 0 {
			line("Reads", source.What+", once there is any")
		}
	}
	line("Stores in", plan.EngineDir)
	line("Stores in", plan.External)
	line("Sends", plan.Forward)
	if plan.Forward == "" && plan.Redaction.Content {
		line("Content", "kept, redacted and capped (--no-content keeps none; --exclude skips files)")
	} else if plan.Forward == "" {
		line("Content", "not kept")
	}
	if plan.Page != "" {
		link := plan.Page + " (sign in, or add /?token= and the token in " + plan.TokenFile + ")"
		// A shared server's output goes to logs that others read.
		if token, err := signin.LoadToken(plan.TokenFile); err == nil && !shared {
			link = plan.Page + "/?token=" + token
		}
		line("Page", link)
	}
	say(cmd, "%s\ntoolspan is ready. Press Ctrl-C to stop it.", text.String())
}
