package pairing

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// Tasks remembers calls that were answered with a task. Such a call is "answered" at first,
// and is emitted again, with its true end and outcome, when the task is seen to finish.
type Tasks struct {
	calls map[string]*Call
}

const maxTasks = 1000

// startsTask reports whether a result is a task handle, in the 2025-11-25 form or the later one.
func (t *Tracker) startsTask(call *Call, result gjson.Result) bool {
	if call.TaskID != "" || !strings.Contains(result.Raw, `"taskId"`) {
		return false
	}
	id := result.Get("task.taskId").Str
	if result.Get("resultType").Str == "task" {
		id = result.Get("taskId").Str
	}
	call.TaskID = t.Redactor.Session(t.name(id))
	return id != ""
}

// followTask notes a new task, or what a call about one has learnt.
func (t *Tracker) followTask(call *Call, response jsonrpc.Message) {
	if t.Tasks == nil || call.TaskID == "" {
		return
	}
	switch call.Method {
	case "tasks/get", "tasks/cancel":
		t.updateTask(call.TaskID, gjson.Parse(response.Result), call.End)
	case "tasks/result":
		if origin := t.Tasks.take(call.TaskID); origin != nil {
			t.finishTask(origin, response, call.End)
		}
	default:
		if call.Outcome == mcpspan.Answered {
			t.Tasks.add(call)
		}
	}
}

// updateTask reads a task's status. Later revisions put the result or error beside it.
func (t *Tracker) updateTask(id string, task gjson.Result, at time.Time) {
	status := task.Get("status").Str
	if t.Tasks == nil || status != "completed" && status != "failed" && status != "cancelled" {
		return
	}
	origin := t.Tasks.take(t.Redactor.Session(id))
	if origin == nil {
		return
	}
	result, failure := task.Get("result"), task.Get("error")
	if result.IsObject() || failure.IsObject() {
		t.finishTask(origin, jsonrpc.Message{
			Result: result.Raw, IsError: result.Get("isError").Bool(), Size: int64(len(result.Raw)),
			Failed: failure.IsObject(), Code: failure.Get("code").String(), Reason: failure.Get("message").Str,
		}, at)
		return
	}
	defer t.Tasks.add(origin) // tasks/result may yet bring the result itself
	if origin.Outcome != mcpspan.Answered {
		return
	}
	origin.End, origin.Result = at, ""
	origin.Outcome = map[string]mcpspan.Outcome{"completed": mcpspan.OK, "failed": mcpspan.Error, "cancelled": mcpspan.Cancelled}[status]
	if origin.Outcome.Failed() {
		origin.ErrorMessage = t.Redactor.Message(task.Get("statusMessage").Str)
	}
	t.Emit(origin)
}

func (t *Tracker) finishTask(origin *Call, response jsonrpc.Message, at time.Time) {
	if origin.Outcome == mcpspan.Cancelled {
		return
	}
	if origin.Outcome == mcpspan.Answered {
		origin.End = at
	}
	origin.Result = ""
	t.ReadResponse(origin, response)
	t.Emit(origin)
}

func (t *Tasks) add(call *Call) {
	if t.calls == nil {
		t.calls = map[string]*Call{}
	}
	if len(t.calls) >= maxTasks {
		oldest := slices.MinFunc(slices.Collect(maps.Values(t.calls)), func(a, b *Call) int { return a.Start.Compare(b.Start) })
		delete(t.calls, oldest.TaskID)
	}
	t.calls[call.TaskID] = call
}

func (t *Tasks) take(id string) *Call {
	call := t.calls[id]
	delete(t.calls, id)
	return call
}
