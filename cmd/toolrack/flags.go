package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// arguments checks a command's arguments against their names in its usage line: NAME, [NAME] or [NAME...].
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		for i, name := range names {
			if strings.HasSuffix(name, "...]") {
				return nil
			}
			if !strings.HasPrefix(name, "[") && (i >= len(args) || args[i] == "") {
				return fmt.Errorf("%s is missing", name)
			}
		}
		if len(args) > len(names) {
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

func jsonFlag(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "json", false, "print JSON, for scripts")
}

// choiceFlag adds a flag that takes one of a few words.
func choiceFlag(cmd *cobra.Command, value *string, name, initial, usage string, words ...string) {
	*value = initial
	cmd.Flags().Var(choice{value, words}, name, fmt.Sprintf("%s: `%s` is one of %s", usage, strings.ToUpper(name), strings.Join(words, ", ")))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

type choice struct {
	value *string
	words []string
}

func (c choice) String() string { return *c.value }
func (choice) Type() string     { return "string" }
func (c choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("use one of %s", strings.Join(c.words, ", "))
	}
	*c.value = word
	return nil
}

// durationFlag adds a flag that takes a length of time, in days too.
func durationFlag(cmd *cobra.Command, value *time.Duration, name string, initial time.Duration, usage string) {
	*value = initial
	cmd.Flags().Var((*duration)(value), name, usage)
}

const day = 24 * time.Hour

type duration time.Duration

func (d *duration) String() string {
	if length := time.Duration(*d); length == 0 || length%day != 0 {
		return length.String()
	}
	return fmt.Sprintf("%dd", time.Duration(*d)/day)
}
func (*duration) Type() string { return "duration" }
func (d *duration) Set(text string) error {
	length, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		length = time.Duration(days) * day
	}
	if err != nil {
		return errors.New("use a length of time such as 90s, 15m, 12h or 30d")
	}
	*d = duration(length)
	return nil
}
