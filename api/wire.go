package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/toolrack/toolrack/api/internal/budget"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/jsontree"
)

func sendJSON(c echo.Context, status int, v any) error {
	body, err := jsontree.Marshal(v)
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return send(c, status, echo.MIMEApplicationJSON, append(body, '\n'))
}

func send(c echo.Context, status int, contentType string, body []byte) error {
	writeHeader(c.Response(), status, contentType, len(body))
	return write(c.Response(), body)
}

func writeHeader(w *echo.Response, status int, contentType string, length int) {
	w.Header().Set(echo.HeaderContentType, contentType)
	w.Header().Set(echo.HeaderContentLength, strconv.Itoa(length))
	w.Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
	w.WriteHeader(status)
}

// write counts data against the budget until the client has taken it. It fails if the client stalls for too long.
func write(w *echo.Response, data []byte) error {
	_, err := w.Write(data)
	return err
}

// sendBody sends JSON without copying its large parts.
func sendBody(w *echo.Response, body budget.Body) error {
	writeHeader(w, http.StatusOK, echo.MIMEApplicationJSON, body.Len())
	return budget.ResponseOf(w).WriteBody(body)
}

func (h *handler) readBody(r request) ([]byte, error) {
	limit := h.opts.MaxBodyBytes
	if r.Request().ContentLength <= limit {
		body, err := budget.ResponseOf(r.Response()).ReadBody(r.Request(), limit)
		if err == nil || reply.Expected(err) != nil {
			return body, err
		}
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); !tooLarge {
			return nil, reply.Errorf(errcode.BadRequest, "The request's body could not be read: %v.", err)
		}
	}
	return nil, reply.Errorf(errcode.TooLarge, "The request's body is over the limit of %d bytes (%g MiB).", limit, float64(limit)/(1<<20))
}

// readJSON decodes the request's body into v. It refuses unknown keys, so that a misspelt key is not taken for a
// missing one. An empty body leaves v unchanged.
func (h *handler) readJSON(r request, v any) error {
	body, err := h.readBody(r)
	if err != nil {
		return err
	}
	return decodeJSON(body, v)
}

func decodeJSON(body []byte, v any) error {
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); len(body) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(v)
	wrongType, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil && decoder.InputOffset() == int64(len(body)):
		return nil
	case err == nil:
		return reply.Errorf(errcode.BadRequest, "The body has more text after its JSON value.")
	case isWrongType && wrongType.Field == "":
		return reply.Errorf(errcode.BadRequest, "The body must be a JSON object, not a JSON %s.", wrongType.Value)
	case isWrongType: // Field may name a list or a map, and not the item in it
		return reply.Errorf(errcode.BadRequest, "In the body, %.200q has a JSON %.50s where %s belongs.", wrongType.Field, wrongType.Value, jsonType(wrongType.Type))
	case strings.Contains(err.Error(), "exceeded max depth"):
		return reply.Errorf(errcode.TooLarge, "The body nests deeper than the limit on JSON nesting.")
	case strings.HasPrefix(err.Error(), "json: unknown field "):
		return reply.Errorf(errcode.BadRequest, "The body has the unknown key %.200s. This route takes %s%s.",
			strings.TrimPrefix(err.Error(), "json: unknown field "), outline(reflect.TypeOf(v).Elem()), options(reflect.TypeOf(v).Elem()))
	default:
		return reply.Errorf(errcode.BadRequest, "The body is not the JSON that this route takes: %.200s.", strings.TrimPrefix(err.Error(), "json: "))
	}
}

// jsonType names the JSON that a part of a body is decoded from.
func jsonType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a 64-bit number"
	}
}

// outline shows the keys of a body, as in {"filters": [{"field": ...}]}.
func outline(t reflect.Type) string {
	if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct {
		return "[" + outline(t.Elem()) + "]"
	}
	if t.Kind() != reflect.Struct {
		return "..."
	}
	var members []string
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && !isOption(field) {
			members = append(members, strconv.Quote(key)+": "+outline(field.Type))
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// isOption reports whether a key of a body is one that most requests leave out.
func isOption(field reflect.StructField) bool {
	return strings.HasSuffix(field.Tag.Get("json"), ",omitzero")
}

// options names the keys that an outline leaves out, as the end of a sentence.
func options(t reflect.Type) string {
	var keys []string
	for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
		if key, _, _ := strings.Cut(t.Field(i).Tag.Get("json"), ","); isOption(t.Field(i)) {
			keys = append(keys, strconv.Quote(key))
		}
	}
	if keys == nil {
		return ""
	}
	return ", and optionally " + strings.Join(keys, " and ")
}
