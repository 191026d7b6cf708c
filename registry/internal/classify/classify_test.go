package classify

import (
	"strings"
	"testing"
)

func TestNamesAlone(t *testing.T) {
	for want, names := range map[string]string{
		search: `slackSearchUsers google_drive_search list_commits actions_list release_list run_list ListURLs grep
			get_issue_comments get_orders_by_customer get_users_v2 API-post-search query_prometheus get_channel_history
			list_workflow_runs list_pull_requests search_and_list run_search list_query_history WebSearch`,
		read: `notion_get_page Get-User-Profile get_workflow_run issue_read pull_request_read storage_blob_get commit_get
			search_index_get read_files get_file_contents get_status_update get_delete_status get_user_by_ids get_address
			describe_instances check_status db.stats git_diff look_up_user convert_time get_merge_request`,
		action: `send_message get_or_create_user run_query execute_sql issue_write create_list delete_search_index
			search_index_create list_add_item find_replace search_and_replace fetch_and_merge mark_as_read mark_all_read
			check_out_branch git_commit frobnicate run_workflow actions_run_trigger set_status start_search
			compute_vm_create compute_disk_update_size analyze_job_delete add_to_list deploy_status update_settings post_comment 天气 _`,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := Kind(Tool{Name: name}); got != want {
				t.Errorf("%s is %s, want %s", name, got, want)
			}
		}
	}
}

func TestDescriptionsSettleDoubt(t *testing.T) {
	for _, c := range []struct{ name, description, want string }{
		{"weather", "Gets the forecast for a city.", read},
		{"weather", "Use this tool when you need to fetch a forecast.", read},
		{"inbox", "Returns a list of unread mail.", search},
		{"inbox", "Queries the mailbox.", search},
		{"inbox", "Empties the mailbox. Returns a count.", action},
		{"tabs", "List, open or delete tabs.", action},
		{"page", "Fetch a page and save it.", action},
		{"job", "Get a job's name, owner and start time.", read},
		{"build_status", "Show the state of a build.", read},
		{"archive_list", "Archive a list.", action},
		{"archive_list", "List the archives.", search},
		{"list_upload_sessions", "List upload sessions.", search},
		{"list_join_requests", "Gets the requests to join.", search},
		{"list_add_item", "Returns the new item.", action},
		{"list_replies", "Replies to one message.", search},
		{"list_grants", "The set of grants on a file.", search},
		{"run_query", "Run a read-only SQL statement.", search},
		{"run_query", "Run a SELECT statement.", search},
		{"run_query", "Run any SQL statement.", action},
		{"query", "Run SQL: SELECT, INSERT or UPDATE.", action},
		{"get_query_plan", "Get the plan of an UPDATE.", read},
		{"fetch_delete_entry", "Deletes an entry from the cache.", action},
		{"download_file", "Download a file to disk.", action},
		{"lock_file", "Read-only mode for a file.", action},
		{"delete_user", "Get rid of a user. Read-only for guests.", action},
	} {
		if got := Kind(Tool{Name: c.name, Description: c.description}); got != c.want {
			t.Errorf("%s (%s) is %s, want %s", c.name, c.description, got, c.want)
		}
	}
}

func TestHints(t *testing.T) {
	yes, no := new(true), new(false)
	for _, c := range []struct {
		tool Tool
		want string
	}{
		{Tool{Name: "get_page", Destructive: yes}, action},
		{Tool{Name: "kubectl_get", ReadOnly: yes, Destructive: yes}, action},
		{Tool{Name: "get_page", ReadOnly: no}, action},
		{Tool{Name: "get_page", Destructive: no}, read},
		{Tool{Name: "frobnicate", Destructive: no}, action},
		{Tool{Name: "frobnicate", ReadOnly: yes}, read},
		{Tool{Name: "run_query", ReadOnly: yes}, search},
		{Tool{Name: "generate_chart", Description: "Create a chart.", ReadOnly: yes}, read},
		{Tool{Name: "order_book", Description: "Order book depth.", ReadOnly: yes}, read},
		{Tool{Name: "delete_page", ReadOnly: yes}, action},
		{Tool{Name: "merge_branch", Description: "Merge a branch.", ReadOnly: yes}, action},
	} {
		if got := Kind(c.tool); got != c.want {
			t.Errorf("%+v is %s, want %s", c.tool, got, c.want)
		}
	}
}

func TestKnownToolsNeedTheirProvider(t *testing.T) {
	for server, want := range map[string]string{"my-Grafana": action, "profiler": search} {
		if got := Kind(Tool{Server: server, Name: "findSlowRequests"}); got != want {
			t.Errorf("on %s it is %s, want %s", server, got, want)
		}
	}
}

func TestEachVerbIsListedOnce(t *testing.T) {
	for v, list := range verbLists {
		for word := range strings.FieldsSeq(list) {
			if verbs[word] != v {
				t.Errorf("%s is in two lists", word)
			}
		}
	}
}

func FuzzKind(f *testing.F) {
	f.Add("get_or_create", "List, read-only or")
	f.Add("\xff天And", "and, \n\n")
	f.Fuzz(func(t *testing.T, name, description string) {
		if got := Kind(Tool{Name: name, Description: description}); got != search && got != read && got != action {
			t.Errorf("got %q", got)
		}
		if got := Kind(Tool{Name: "delete_" + name, Description: description}); got != action {
			t.Errorf("delete_%s is %s", name, got)
		}
	})
}
