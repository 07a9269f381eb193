package devnet

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// captured is a reply on its way through a faulty proxy.
type captured struct {
	header http.Header
	status int
	bytes.Buffer
}

func (c *captured) Header() http.Header    { return c.header }
func (c *captured) WriteHeader(status int) { c.status = status }

func capture(handler http.Handler, r *http.Request) *captured {
	reply := &captured{header: http.Header{}, status: http.StatusOK}
	handler.ServeHTTP(reply, r)
	return reply
}

// spoil sends the reply with a fault of the transport or of a proxy.
func (c *captured) spoil(fault Fault, random *rand.Rand, w http.ResponseWriter, r *http.Request) {
	maps.Copy(w.Header(), c.header)
	text := c.Bytes()
	send := func(text []byte, claimedSize int) {
		w.Header().Set("Content-Length", strconv.Itoa(claimedSize))
		w.WriteHeader(c.status)
		_, _ = w.Write(text)
		_ = http.NewResponseController(w).Flush()
	}
	part, heads := text[:random.IntN(max(len(text), 1))], random.IntN(2) == 0
	switch fault {
	case FaultCut:
		if !heads {
			send(part, len(text))
			panic(http.ErrAbortHandler)
		}
		text = part
	case FaultHang:
		if heads {
			send(part, len(text))
		}
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	case FaultStale:
		defer closeAtNextUse(w)
	case FaultGzip:
		if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			w.Header().Set("Content-Encoding", "gzip")
			text = compress(text)
		}
	case FaultIndent:
		if indented := new(bytes.Buffer); json.Indent(indented, text, "\r", "\t ") == nil {
			text = append(indented.Bytes(), '\n')
		}
	case FaultEscape:
		text = escape(text, random)
	case FaultReorder:
		text = reorder(text, heads)
	}
	send(text, len(text))
}

func resetConnection(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

// closeAtNextUse acts as a load balancer that has forgotten an idle connection.
func closeAtNextUse(w http.ResponseWriter) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	go func() {
		_ = conn.SetReadDeadline(time.Now().Add(5 * time.Second))
		_, _ = buffered.ReadByte()
		_ = conn.Close()
	}()
}

func compress(text []byte) []byte {
	var packed bytes.Buffer
	writer := must(gzip.NewWriterLevel(&packed, gzip.BestSpeed))
	must(writer.Write(text))
	must(0, writer.Close())
	return packed.Bytes()
}

// escape writes every slash in a JSON string, and one other character in sixteen, as an escape.
func escape(text []byte, random *rand.Rand) []byte {
	out := make([]byte, 0, len(text)*3/2)
	inString, verbatim := false, 0
	for i, char := range text {
		switch {
		case verbatim > 0:
			verbatim--
		case char == '"':
			inString = !inString
		case !inString:
		case char == '\\':
			verbatim = 1
			if bytes.HasPrefix(text[i:], []byte(`\u`)) {
				verbatim = 5
			}
		case char == '/':
			out = append(out, '\\')
		case char < 0x80 && random.IntN(16) == 0:
			out = fmt.Appendf(out, `\u%04X`, char)
			continue
		}
		out = append(out, char)
	}
	return out
}

// reorder sorts the fields of every object. One way puts the cursor before the events, the other the value before the id.
func reorder(text []byte, descending bool) []byte {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return text
	}
	var out bytes.Buffer
	writeSorted(&out, value, descending)
	return out.Bytes()
}

func writeSorted(out *bytes.Buffer, value any, descending bool) {
	separator := ""
	switch value := value.(type) {
	case map[string]any:
		names := slices.Sorted(maps.Keys(value))
		if descending {
			slices.Reverse(names)
		}
		out.WriteByte('{')
		for _, name := range names {
			fmt.Fprintf(out, "%s%q:", separator, name)
			writeSorted(out, value[name], descending)
			separator = ","
		}
		out.WriteByte('}')
	case []any:
		out.WriteByte('[')
		for _, item := range value {
			out.WriteString(separator)
			writeSorted(out, item, descending)
			separator = ","
		}
		out.WriteByte(']')
	default:
		out.Write(must(json.Marshal(value)))
	}
}
