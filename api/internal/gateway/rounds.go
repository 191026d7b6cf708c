package gateway

// A modern client gets a server's questions as an input_required result, and sends its request again with the answers.
// The first request's job goes on running meanwhile, and the later ones only join it. So a tool runs once, and a
// server's own requestState never leaves Toolrack. The client's is a random name that works once.

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/relay"
	"github.com/toolrack/toolrack/registry"
)

// maxSuspendedResult bounds the result of a job that ends before its client is back.
const maxSuspendedResult = 1 << 20

// inputRequired is the outcome of a request whose job waits for answers. It is an error only to pass by the handlers.
type inputRequired struct{ result jsontree.Fields }

func (*inputRequired) Error() string { return "input is required" }

// A stateError refuses a request's requestState or inputResponses. The job, if there is one, goes on waiting.
type stateError struct{ text string }

func (e *stateError) Error() string { return e.text }

// A jobKey is what every request of one job must have in common.
type jobKey struct {
	account           account
	agent             string
	selection         selection
	method, name, uri string
	arguments         [sha256.Size]byte
}

func (c *client) jobKey(method string, params jsontree.Fields) jobKey {
	key := jobKey{account: c.account, agent: c.agent.owner.Agent, selection: c.selection, method: method}
	key.name, key.uri = params.Get("name").Str(), params.Get("uri").Str()
	if arguments := params.Get("arguments"); !isAbsent(arguments) {
		key.arguments = sha256.Sum256(jsontree.Parse(arguments).AppendCanonical(nil))
	}
	return key
}

// A round is the questions of one input_required result.
type round struct {
	requests  jsontree.Fields
	deadline  time.Time
	responses chan jsontree.Fields // has room for the one reply
}

// A longJob is a job that can outlast the request that started it.
type longJob struct {
	gateway      *Gateway
	capabilities jsontree.Raw
	cancel       context.CancelFunc
	rounds       chan round
	expired      chan struct{}   // closed when the client's time to come back has run out
	done         chan struct{}   // closed when result and err are set
	responses    jsontree.Fields // that the client has given and the server not yet taken; only ask uses them
	result       json.RawMessage
	err          error
	latest       atomic.Pointer[suspension]

	mu   sync.Mutex
	back *callbacks // of the request that has joined it; nil between requests
}

// runInRounds starts a job, and returns its result or its first questions.
func (r *request) runInRounds(ctx context.Context, run job, back callbacks) (jsontree.Fields, error) {
	responses, err := r.inputResponses() // a client may know the questions, and answer in advance
	if err != nil {
		return nil, err
	}
	jobCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	j := &longJob{
		gateway: r.gateway, capabilities: jsontree.Raw(back.Capabilities), cancel: cancel, responses: responses, back: &back,
		rounds: make(chan round), expired: make(chan struct{}), done: make(chan struct{}),
	}
	lasting := callbacks{Client: relay.Client{Ask: j.ask, Capabilities: back.Capabilities, Meta: back.Meta}, progress: j.progress}
	if back.Log != nil {
		lasting.Log = j.log
	}
	context.AfterFunc(jobCtx, r.gateway.mail.watch(agentEndAddress(r.agent), cancel))
	go j.run(jobCtx, r.method, run, lasting)
	return r.join(ctx, j)
}

func (j *longJob) run(ctx context.Context, method string, run job, back callbacks) {
	defer close(j.done)
	defer j.cancel()
	defer func() {
		if cause := recover(); cause != nil {
			j.gateway.logPanic(method, cause)
			j.err = &registry.Error{Code: errcode.Internal, Message: "Toolrack failed. Its log has the cause.", Ran: errcode.RanMaybe}
		}
	}()
	j.result, j.err = run(ctx, back)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.back == nil && len(j.result) > maxSuspendedResult {
		tooLarge := reply.Errorf(errcode.TooLarge, "The server finished without the answer, and its result was too large to keep until now.")
		j.result, j.err, tooLarge.Ran = nil, tooLarge, errcode.RanYes
	}
}

// continues reports whether a request is a later one of a job.
func (r *request) continues(entry method) bool {
	return r.modern() && entry.nameParam != "" && !isAbsent(r.params.Get("requestState"))
}

// ranIfRefused says whether the tool of a refused request has run. With a requestState, an earlier request began the call.
func ranIfRefused(requestState jsontree.Raw) string {
	if isAbsent(requestState) {
		return errcode.RanNo
	}
	return errcode.RanMaybe
}

// continueJob gives the client's answers to the job that waits for them, and returns its result or its next questions.
func (r *request) continueJob(ctx context.Context) (jsontree.Fields, error) {
	responses, err := r.inputResponses()
	if err != nil {
		return nil, err
	}
	s := r.gateway.suspended.take(r.params.Get("requestState").Str(), r.jobKey(r.method, r.params))
	if s == nil {
		return nil, &stateError{"The requestState is not valid: it has been used, has expired, or is not from this request of this client."}
	}
	s.stopAccepting()
	s.job.setCallbacks(new(r.notifications()))
	// An answer to what was not asked could be taken for that of a later question.
	s.round.responses <- slices.DeleteFunc(responses, func(f jsontree.Field) bool { return s.round.requests.Get(f.Key) == nil })
	return r.join(ctx, s.job)
}

func (r *request) inputResponses() (jsontree.Fields, error) {
	given := r.params.Get("inputResponses")
	responses := given.Fields()
	if !isAbsent(given) && given.Kind() != jsontree.Object || slices.ContainsFunc(responses, func(f jsontree.Field) bool { return f.Value.Kind() != jsontree.Object }) {
		return nil, &stateError{`"inputResponses" must be an object, and each of its members too.`}
	}
	return responses, nil
}

// join waits until a job ends or has questions. Cancelling the request cancels the job.
func (r *request) join(ctx context.Context, j *longJob) (jsontree.Fields, error) {
	defer context.AfterFunc(ctx, j.cancel)()
	select {
	case <-j.done:
		return r.upstreamResult(j.result, j.err)
	case asked := <-j.rounds:
		j.setCallbacks(nil)
		state := r.suspend(ctx, j, asked)
		return nil, &inputRequired{jsontree.Fields{{Key: "inputRequests", Value: asked.requests.JSON()}, {Key: "requestState", Value: jsontree.Quote(state)}}}
	}
}

// ask returns the client's answer to one question. The others of its round go to the client with it.
func (j *longJob) ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	if !relay.CanAnswer(j.capabilities, method, jsontree.Raw(params)) {
		return nil, errNotDeclared
	}
	requests := relay.RoundOf(ctx)
	if requests == nil {
		request := jsontree.Fields{{Key: "method", Value: jsontree.Quote(method)}, {Key: "params", Value: jsontree.Raw(params)}}
		requests = jsontree.Fields{{Key: rand.Text(), Value: request.JSON()}}
	}
	key := requests[0].Key
	for j.responses.Get(key) == nil {
		missing := slices.DeleteFunc(slices.Clone(requests), func(f jsontree.Field) bool { return j.responses.Get(f.Key) != nil })
		asked := round{missing, answerDeadline(ctx, method), make(chan jsontree.Fields, 1)}
		for offer, replied := j.rounds, false; !replied; {
			select {
			case offer <- asked:
				offer = nil
			case responses := <-asked.responses:
				j.responses, replied = append(j.responses, responses...), true
			case <-j.expired:
				return unanswered(method)
			case <-j.gateway.opts.Stopping:
				if s := j.latest.Load(); s != nil {
					s.stopAccepting() // now, while the store is open
				}
				return nil, errStopping
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
	response := j.responses.Get(key)
	j.responses = j.responses.Delete(key)
	return json.RawMessage(response), nil
}

func (j *longJob) setCallbacks(back *callbacks) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.back = back
}

func (j *longJob) progress(p registry.Progress) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.back != nil && j.back.progress != nil {
		j.back.progress(p)
	}
}

func (j *longJob) log(params json.RawMessage) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.back != nil && j.back.Log != nil {
		j.back.Log(params)
	}
}
