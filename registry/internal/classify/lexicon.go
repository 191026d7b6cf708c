package classify

import (
	"strings"

	"github.com/toolrack/toolrack/registry/internal/words"
)

// effect is what a verb does.
type effect uint8

const (
	none     effect = iota
	finds           // returns many
	reads           // returns one thing, even with a plural object: read_files
	gets            // returns one or many, as its object says
	performs        // does work that may or may not change something: run, generate
	changes
)

type verb struct {
	effect   effect
	noun     bool // it is as often a noun: "run" in get_workflow_run
	doubtful bool // it usually looks, but the description may say otherwise
}

func (v verb) looks() bool { return v.effect == finds || v.effect == reads || v.effect == gets }

// outranks reports whether v governs a name in which earlier comes first. Only a word that may be a noun gives way:
// to a sure verb (commit_get, list_create), or to a listing (release_list).
func (v verb) outranks(earlier verb) bool {
	return earlier.noun && (!v.noun || v.effect == finds && earlier.effect != performs && earlier.effect != finds)
}

var verbs = lexicon(map[verb]string{
	{effect: finds}:                             `find grep glob enumerate discover locate ls`,
	{effect: finds, noun: true}:                 `list search`,
	{effect: finds, noun: true, doubtful: true}: `query aggregate filter`,
	{effect: reads}: `describe explain inspect cat peek summarize summarise analyze analyse compare calculate
		validate predict diagnose geocode whoami exists`,
	{effect: reads, noun: true}: `read`,
	{effect: reads, noun: true, doubtful: true}: `count check view preview estimate diff ping echo wait screenshot
		download extract parse`,
	{effect: gets}: `get fetch retrieve obtain`,
	{effect: gets, noun: true, doubtful: true}: `show lookup look browse return provide display suggest recommend explore`,
	{effect: performs}:                         `execute exec invoke perform generate evaluate eval simulate convert`,
	{effect: performs, noun: true}:             `run call trigger`,
	{effect: changes}: `create add insert append prepend write edit modify delete remove destroy erase purge prune
		truncate wipe clear send put upsert replace rename move submit approve reject accept decline dismiss assign
		unassign attach detach enable disable activate deactivate install uninstall upgrade downgrade start stop restart
		reboot resume pause suspend terminate kill abort cancel retry rerun revert undo redo reset restore save
		publish unpublish subscribe unsubscribe register unregister deregister revoke connect disconnect reconnect
		configure manage mark toggle apply navigate click hover drag press fill resize unlock unlink unpin unstar
		unfollow unarchive unblock unmute reopen initialize initialise init migrate promote demote rotate
		renew finalize confirm acknowledge notify remember forget associate disassociate allocate mkdir rm mv
		cleanup logout authenticate authorize reorder reassign update set upload buy sell pay withdraw join leave`,
	{effect: changes, noun: true}: `post patch push pull merge commit checkout rebase clone fork deploy build rollback
		rollout release scale sync refresh reload flush import export backup copy duplicate archive close open
		lock link pin star follow block mute ban kick invite share grant reply forward comment react like vote
		schedule book order charge refund transfer swap sign login switch change drop type scroll select
		play record store tag label transition resolve complete request launch provision make place`,
})

func lexicon(lists map[verb]string) map[string]verb {
	all := map[string]verb{}
	for v, list := range lists {
		for word := range strings.FieldsSeq(list) {
			all[word] = v
		}
	}
	return all
}

var (
	conjunctions = words.Set(`and or then`)
	prepositions = words.Set(`by for from in of with to as at on`)

	// leadIns come just before a description's verb.
	leadIns = words.Set(`to tool that which will can it function endpoint command`)

	statements        = words.Set(`query sql cypher graphql statement`)
	writingStatements = words.Set(`insert update delete drop alter ddl dml mutation mutations write`)

	// wholes are one thing, though they look like many.
	wholes = words.Set(`details contents stats statistics logs settings metrics analytics preferences properties
		directions coordinates credentials docs instructions capabilities totals status analysis address progress`)
	// collections are many things, though they look like one.
	collections = words.Set(`history tree children people feed timeline list all many`)
	// facts name information, so a tool that is called after one and has no verb returns it.
	facts = words.Set(`info information metadata schema summary overview history tree usage health version help size`)
)

func plural(noun string) bool {
	return collections[noun] || len(noun) > 2 && strings.HasSuffix(noun, "s") &&
		!strings.HasSuffix(noun, "ss") && !strings.HasSuffix(noun, "us") && !strings.HasSuffix(noun, "sis")
}
