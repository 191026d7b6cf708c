package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry"
)

func historyCommand() *cobra.Command {
	var (
		client       clientFlags
		agent        agentFlags
		tool, status string
		since        timeFlag
		limit        int
		asJSON       bool
	)
	cmd := &cobra.Command{
		Use:   "history [ID]",
		Short: "Show the last calls",
		Long:  "Show the last calls, oldest first. With ID, show that call with its arguments and result.",
		Example: `  toolrack history
  toolrack history --tool shell --status tool_error --since 2h
  toolrack history --agent chat-1
  toolrack history 42`,
		Args:              arguments("[ID]"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return showCall(cmd, &client, agent, args[0], asJSON)
			}
			if limit < 1 {
				return usagef("--limit must be 1 or more")
			}
			var history registry.History
			body, err := client.get(cmd, agent.withQuery("/calls", map[string]string{
				"tool_name": tool, "status": status, "since": string(since),
				"max_results": strconv.Itoa(limit), "offset": strconv.Itoa(-limit),
			}), &history)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd, body)
			}
			return printCalls(cmd, history)
		},
	}
	client.register(cmd)
	cmd.Flags().StringVar(&tool, "tool", "", "only calls to this `TOOL`")
	choiceFlag(cmd, &status, "status", "", "only calls with this status", "running", "ok", "tool_error", "failed", "cancelled", "interrupted", "denied", "pending")
	agent.register(cmd, &client, "only the calls of the agent with this `ID`", "only the calls of the caller `NAME`")
	sinceFlag(cmd, &since)
	cmd.Flags().IntVar(&limit, "limit", 20, "show the last `N` calls")
	jsonFlag(cmd, &asJSON)
	completeFlag(cmd, "tool", client.toolNames)
	return cmd
}

func printCalls(cmd *cobra.Command, history registry.History) error {
	out := newTable("ID", "STARTED", "TOOL", "CALLER", "STATUS", "TOOK", "AGENT", "ARGUMENTS")
	for _, call := range history.Calls {
		took := ""
		if call.DurationMS != nil {
			took = milliseconds(*call.DurationMS)
		}
		input, cut := call.Truncated["arguments"]
		if call.PayloadDropped {
			input = "(dropped)"
		} else if !cut {
			input = string(call.Arguments)
		}
		status := call.Status
		if call.Reported {
			status += " (reported)"
		}
		out.add(call.ID, localTime(call.StartedAt), call.Tool, call.Caller, status, took, call.Agent, shorten(input, 60))
	}
	err := out.print(cmd, "No calls match.")
	if int64(len(history.Calls)) < history.Total {
		say(cmd.ErrOrStderr(), "The last %d of %d calls. --limit shows more.", len(history.Calls), history.Total)
	}
	return err
}

func showCall(cmd *cobra.Command, client *clientFlags, agent agentFlags, id string, asJSON bool) error {
	if _, err := strconv.ParseInt(id, 10, 64); err != nil {
		return usagef("%q is not a call's id: to choose a tool, use --tool", id)
	}
	var call registry.Record
	body, err := client.get(cmd, agent.withQuery("/calls/"+url.PathEscape(id), nil), &call)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(cmd, body)
	}
	if err := printCalls(cmd, registry.History{Calls: []registry.Record{call}}); err != nil {
		return err
	}
	section := func(title, key string, value json.RawMessage, describe func(jsontree.Raw) string) {
		if beginning, cut := call.Truncated[key]; cut {
			say(cmd.OutOrStdout(), "\n%s (cut short):\n%s", title, indent(beginning))
		} else if parsed := jsontree.Raw(value); parsed.Kind() == jsontree.Object {
			say(cmd.OutOrStdout(), "\n%s:\n%s", title, indent(strings.TrimSuffix(describe(parsed), "\n")))
		}
	}
	section("Arguments", "arguments", call.Arguments, prettyJSON)
	section("Result", "result", call.Result, describeResult)
	if call.PayloadDropped {
		say(cmd.OutOrStdout(), "\nIts arguments, its result and the end of any long error were dropped, to keep the history within --max-history-total-bytes.")
	}
	if call.Error != nil {
		say(cmd.OutOrStdout(), "\nError:\n%s", indent(*call.Error))
	}
	return nil
}

func milliseconds(ms float64) string {
	if ms < 1000 {
		return fmt.Sprintf("%.1fms", ms)
	}
	return time.Duration(ms * float64(time.Millisecond)).Round(100 * time.Millisecond).String()
}

// timeFlag is the value of --since or --at, in RFC 3339.
type timeFlag string

func sinceFlag(cmd *cobra.Command, value *timeFlag) {
	cmd.Flags().Var(value, "since", "only calls since `WHEN`: an age such as 90m or 7d, a date, or an RFC 3339 time")
}

func (m *timeFlag) String() string { return string(*m) }
func (*timeFlag) Type() string     { return "string" }
func (m *timeFlag) Set(text string) error {
	t, ok := parseSince(text, time.Now())
	if !ok {
		return errors.New("use an age such as 90m or 7d, a local date or time such as 2026-01-31 or '2026-01-31 09:00', or an RFC 3339 time")
	}
	*m = timeFlag(t.UTC().Format(time.RFC3339Nano))
	return nil
}

func parseSince(text string, now time.Time) (time.Time, bool) {
	if age := duration(0); age.Set(text) == nil {
		return now.Add(-time.Duration(age)), age >= 0
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
