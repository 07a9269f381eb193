package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

var (
	commandsHelp = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
	// flagHelp captures a flag's short name, its long name, and the placeholder of its value.
	flagHelp    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)(?: (\S.*?))?  `)
	choices     = regexp.MustCompile(`^[a-z0-9]+(\|[a-z0-9]+)*$`)
	metricsURL  = regexp.MustCompile(`http://127\.0\.0\.1:\d+/metrics`)
	metricsLine = regexp.MustCompile(`(?m)^stealthscan_\S+|^# TYPE stealthscan_.*`)
)

// goTypes are the placeholders that pflag makes up, which are not choices.
var goTypes = regexp.MustCompile(`^(duration|strings?|u?int\d*|float\d*|value)$`)

func (b build) printSurface(ctx context.Context) error {
	keys, err := json.Marshal(devnet.DemoRecipient(0))
	if err != nil {
		return err
	}
	b.printExitCodes(ctx, string(keys))
	return errors.Join(
		b.printFlags(ctx),
		b.printFields(ctx, string(keys), b.reading("scan", "--keys", "-", "--engine", "native", "--json")...),
		b.printFields(ctx, "", "address", "--json", devnet.DemoRecipient(0).MetaAddress),
		b.printFields(ctx, "", "devnet", "--json", "--announcements", "40"),
		b.printMetrics(ctx, string(keys), b.reading("scan", "--keys", "-", "--engine", "native"), "", "Ctrl-C"),
		printInboxSurface(ctx, b),
	)
}

// printFlags lists the flags of a command, and of all those under it.
func (b build) printFlags(ctx context.Context, words ...string) error {
	help, err := b.output(ctx, "", append(words, "--help")...)
	if err != nil {
		return err
	}
	prefix := strings.Join(append([]string{"flag stealthscan"}, words...), " ")
	for _, flag := range flagHelp.FindAllStringSubmatch(help, -1) {
		short, long, placeholder := flag[1], flag[2], flag[3]
		if short != "" {
			fmt.Println(prefix, short, "is", long)
		}
		if placeholder == "" {
			fmt.Println(prefix, long)
			continue
		}
		fmt.Println(prefix, long, "VALUE")
		if choices.MatchString(placeholder) && !goTypes.MatchString(placeholder) {
			for choice := range strings.SplitSeq(placeholder, "|") {
				fmt.Println(prefix, long, choice)
			}
		}
	}
	if commands := commandsHelp.FindStringSubmatch(help); commands != nil {
		for line := range strings.Lines(commands[1]) {
			err = errors.Join(err, b.printFlags(ctx, append(words, strings.Fields(line)[0])...))
		}
	}
	return err
}

func (b build) printExitCodes(ctx context.Context, keys string) {
	for outcome, flags := range map[string][]string{
		"a whole scan":           nil,
		"ledgers that RPC lacks": {"--from", "100"},
		"an unknown flag":        {"--misspelt"},
		"the wrong network":      {"--network", "testnet"},
	} {
		command := b.command(ctx, keys, append(b.reading("scan", "--keys", "-", "--engine", "native"), flags...)...)
		_ = command.Run()
		fmt.Println("exit", command.ProcessState.ExitCode(), "for", outcome)
	}
}

// printFields lists the fields in a command's first line of JSON. It then interrupts the command, which may be a server.
func (b build) printFields(ctx context.Context, stdin string, args ...string) error {
	command := b.command(ctx, stdin, args...)
	stdout, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	defer interrupt(command)
	var value any
	if err := json.NewDecoder(stdout).Decode(&value); err != nil {
		return fmt.Errorf("stealthscan %s printed no JSON: %w", args[0], err)
	}
	printTypes("json "+args[0]+" ", value)
	return nil
}

func printTypes(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			printTypes(path+"."+name, field)
		}
	case []any:
		for _, item := range value {
			printTypes(path+"[]", item)
		}
	case float64:
		fmt.Println(path, "number")
	default:
		fmt.Printf("%s %T\n", path, value)
	}
}

// printMetrics has a command follow the chain, and lists its metrics once they hold the text ready. It then interrupts it, and prints the exit code under a name.
func (b build) printMetrics(ctx context.Context, keys string, args []string, ready, interruption string) error {
	command := b.command(ctx, keys, append(args, "--follow", "--metrics", "127.0.0.1:0")...)
	stderr, err := command.StderrPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	defer func() { fmt.Println("exit", interrupt(command), "for", interruption) }()
	url := ""
	for lines := bufio.NewScanner(stderr); url == "" && lines.Scan(); {
		url = metricsURL.FindString(lines.Text())
	}
	text, err := get(url)
	for ; err == nil && !strings.Contains(text, ready); text, err = get(url) {
		time.Sleep(20 * time.Millisecond) // the end of ctx kills the server, and so ends this
	}
	if err != nil {
		return fmt.Errorf("cannot read the metrics of %s: %w", args[0], err)
	}
	for _, line := range metricsLine.FindAllString(text, -1) {
		fmt.Println("metric", strings.TrimPrefix(line, "# TYPE "))
	}
	return nil
}

func get(url string) (string, error) {
	reply, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return string(text), err
}

// interrupt sends Ctrl-C, and returns the exit code.
func interrupt(command *exec.Cmd) int {
	_ = command.Process.Signal(os.Interrupt)
	_ = command.Wait()
	return command.ProcessState.ExitCode()
}
