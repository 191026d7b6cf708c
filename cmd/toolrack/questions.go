package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry"
)

const accept, decline, cancelAction = "accept", "decline", "cancel"

type questionList struct{ Questions []registry.Question }

func questionsCommand() *cobra.Command {
	var (
		client clientFlags
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "questions",
		Short: "List the questions that wait for your answer",
		Long: `List the calls that wait for an admin's confirmation, each with its exact arguments, and what servers have
asked during your own calls. Only a call's caller can answer a server, so pass its --token unless the call was
made with the state folder's secret.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var list questionList
			body, err := client.get(cmd, "/questions", &list)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd, body)
			}
			t := newTable("ID", "TOOL", "AGENT", "EXPIRES", "ASKS FOR", "MESSAGE")
			for _, q := range list.Questions {
				if q.Type != confirmType {
					t.add(q.ID, q.Tool, q.Agent, localTime(q.ExpiresAt), askedFor(q), shorten(requestText(q, "message"), 200))
				} else if _, err := fmt.Fprintln(cmd.OutOrStdout(), describeConfirmation(q)); err != nil {
					return err
				}
			}
			if len(t.rows) == 1 && len(list.Questions) > 0 {
				say(cmd.ErrOrStderr(), "Answer with: toolrack answer ID --accept, or --decline")
				return nil
			}
			return t.print(cmd, "No question waits for this caller.")
		},
	}
	client.register(cmd)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func answerCommand() *cobra.Command {
	var (
		client                    clientFlags
		rawArgs                   string
		accepts, declines, cancel bool
	)
	cmd := &cobra.Command{
		Use:   "answer ID [KEY=VALUE...]",
		Short: "Answer a question",
		Long: `Answer one of the questions that "toolrack questions" lists. Values are read as "toolrack call" reads them,
and giving any accepts the question. With an ID alone, it asks in the terminal.`,
		Example: `  toolrack answer ID
  toolrack answer ID name=Ada copies=2
  toolrack answer ID --accept
  toolrack answer ID --decline`,
		Args:              arguments("ID", "[KEY=VALUE...]"),
		ValidArgsFunction: completeFirst(client.questionIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			pairs, err := parsePairs(args[1:])
			if err != nil {
				return err
			}
			hasContent := rawArgs != "" || len(pairs) > 0
			asks := !hasContent && !accepts && !declines && !cancel
			switch {
			case rawArgs != "" && len(pairs) > 0:
				return usagef("give the values as KEY=VALUE or with --args, not both")
			case hasContent && (declines || cancel):
				return usagef("--decline and --cancel take no values")
			case asks && !isTerminal(cmd.InOrStdin()):
				return usagef("stdin is not a terminal, so give KEY=VALUE, --accept, --decline or --cancel")
			}
			s, err := client.apiClient("admin", "")
			if err != nil {
				return err
			}
			ctx, id, reply := cmd.Context(), args[0], registry.Reply{Action: accept}
			switch {
			case declines:
				reply.Action = decline
			case cancel:
				reply.Action = cancelAction
			case asks || len(pairs) > 0:
				q, err := s.question(ctx, id)
				if err != nil {
					return err
				}
				if asks {
					return newInterview(cmd, s).ask(ctx, q)
				}
				if q.Type == confirmType {
					return usagef("a confirmation takes no values: give --accept or --decline")
				}
				if reply.Content, err = formOf(q).readAll(cmd, "The question", pairs); err != nil {
					return err
				}
			default:
				if reply.Content, err = readArguments(cmd, rawArgs); err != nil {
					return err
				}
			}
			return s.answer(ctx, id, reply)
		},
	}
	client.register(cmd)
	cmd.Flags().StringVar(&rawArgs, "args", "", "the values as one `JSON` object, or - to read it from stdin")
	cmd.Flags().BoolVar(&accepts, accept, false, "let a call run, or accept a form, also with no values")
	cmd.Flags().BoolVar(&declines, decline, false, "say no")
	cmd.Flags().BoolVar(&cancel, cancelAction, false, "dismiss the question without a choice")
	cmd.MarkFlagsMutuallyExclusive(accept, decline, cancelAction)
	return cmd
}

func (s *apiClient) question(ctx context.Context, id string) (q registry.Question, err error) {
	var list questionList
	if _, err := s.fetch(ctx, http.MethodGet, "/questions", &list); err != nil {
		return q, err
	}
	i := slices.IndexFunc(list.Questions, func(q registry.Question) bool { return q.ID == id })
	if i < 0 {
		return q, fmt.Errorf("this caller has no open question with the id %.100q: see `toolrack questions`", id)
	}
	return list.Questions[i], nil
}

func (s *apiClient) answer(ctx context.Context, id string, reply registry.Reply) error {
	return s.submit(ctx, http.MethodPost, "/questions/"+url.PathEscape(id)+"/answer", reply)
}

func (c *clientFlags) questionIDs(cmd *cobra.Command) (ids []string, err error) {
	var list questionList
	_, err = c.get(cmd, "/questions", &list)
	for _, q := range list.Questions {
		ids = append(ids, completion(q.ID, q.Tool))
	}
	return ids, err
}

func requestText(q registry.Question, key string) string {
	return jsontree.Raw(q.Request).Get(key).Str()
}

func asksForURL(q registry.Question) bool { return requestText(q, "mode") == "url" }

func formOf(q registry.Question) (form field) {
	_ = json.Unmarshal(q.Form, &form) // a URL has none
	return form
}

// askedFor returns a question's URL, or the keys of its form.
func askedFor(q registry.Question) (text string) {
	if asksForURL(q) {
		return requestText(q, "url")
	}
	for _, f := range formOf(q).Fields {
		text += f.Name + " "
	}
	return text
}
