package cli

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"
)

// stopSignals returns the signals that ask a command to stop.
func stopSignals() []os.Signal {
	// A signal that is ignored, as under nohup, is left out. Asking for it would turn it on again.
	signals := slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGHUP}, signal.Ignored)
	return append(signals, syscall.SIGTERM)
}

// beforeInterrupt has tidy run before a signal ends the process, until stop is called.
func beforeInterrupt(tidy func()) (stop func()) {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, stopSignals()...)
	var watching sync.WaitGroup
	watching.Go(func() {
		if sig, ok := <-caught; ok {
			tidy()
			dieOf(sig)
		}
	})
	return sync.OnceFunc(func() {
		signal.Stop(caught)
		close(caught)
		watching.Wait()
	})
}

// dieOf ends the process by the signal itself, which is what stops a shell's loop.
func dieOf(sig os.Signal) {
	signal.Reset(sig)
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(sig) == nil {
		time.Sleep(time.Second) // The signal ends the process meanwhile, unless it is a container's first.
	}
	os.Exit(exitError)
}
