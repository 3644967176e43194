package tcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gompio/gompio/internal/diag"
)

const (
	defaultTimeout = 10 * time.Second
	longestTimeout = 24 * time.Hour
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

type settings struct {
	address  netip.Addr
	reason   string        // for that address
	timeout  time.Duration // for an answer from another machine
	compress bool
}

func readSettings(ctx context.Context, oneMachine bool) (s settings, err error) {
	s.compress = diag.Switch("GOMPIO_TCP_COMPRESS")
	if s.timeout, err = parseTimeout(os.Getenv("GOMPIO_TCP_TIMEOUT")); err != nil {
		return s, err
	}
	wanted := strings.TrimSpace(os.Getenv("GOMPIO_TCP_INTERFACE"))
	if wanted != "" || !oneMachine {
		all, err := localAddresses()
		if err != nil {
			return s, err
		}
		if wanted != "" {
			s.address, err = all.matching(wanted)
			s.reason = "GOMPIO_TCP_INTERFACE=" + wanted
		} else {
			s.address, s.reason, err = all.likeliest(hostAddresses(ctx))
		}
		if err != nil {
			return s, err
		}
	}
	if oneMachine {
		s.address, s.reason = loopback, "all ranks are on one machine"
	} else if s.address.IsLoopback() {
		return s, fmt.Errorf("%s is a loopback address, but the job spans several machines", s.reason)
	}
	return s, nil
}

func parseTimeout(text string) (time.Duration, error) {
	if text = strings.TrimSpace(text); text == "" {
		return defaultTimeout, nil
	}
	timeout, err := time.ParseDuration(strings.ToLower(text))
	if err != nil || timeout < time.Second || timeout > longestTimeout {
		return 0, fmt.Errorf("GOMPIO_TCP_TIMEOUT=%q: want a time from 1s to 24h, such as 30s", text)
	}
	return timeout, nil
}

type localAddress struct {
	device  string
	address netip.Addr
}

// addressList holds the usable addresses of this machine, IPv4 first.
type addressList []localAddress

func localAddresses() (addressList, error) {
	devices, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var all addressList
	for _, device := range devices {
		addresses, err := device.Addrs()
		if err != nil {
			return nil, err
		}
		for _, address := range addresses {
			subnet, err := netip.ParsePrefix(address.String())
			if err == nil && device.Flags&net.FlagRunning != 0 && !subnet.Addr().IsLinkLocalUnicast() {
				all = append(all, localAddress{device.Name, subnet.Addr()})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b localAddress) int { return a.address.BitLen() - b.address.BitLen() })
	return all, nil
}

// hostAddresses returns what this machine's name stands for, if anything.
func hostAddresses(ctx context.Context) []netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	name, _ := os.Hostname()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	return addresses
}

// matching takes an interface's name, a subnet or an address.
func (all addressList) matching(wanted string) (netip.Addr, error) {
	subnet, _ := netip.ParsePrefix(wanted)
	var known []string
	for _, a := range all {
		if a.device == wanted || a.address.String() == wanted || subnet.Contains(a.address) {
			return a.address, nil
		}
		known = append(known, fmt.Sprintf("%s (%s)", a.device, a.address))
	}
	return netip.Addr{}, fmt.Errorf("GOMPIO_TCP_INTERFACE=%q matches no interface that is up; there are: %s",
		wanted, strings.Join(known, ", "))
}

// likeliest prefers the address by which the launcher knows this machine.
func (all addressList) likeliest(named []netip.Addr) (address netip.Addr, reason string, err error) {
	outer := slices.DeleteFunc(slices.Clone(all), func(a localAddress) bool { return a.address.IsLoopback() })
	if len(outer) == 0 {
		return address, "", errors.New("the job spans several machines, but no interface other than loopback is up")
	}
	for _, a := range outer {
		if slices.ContainsFunc(named, func(n netip.Addr) bool { return n.Unmap() == a.address }) {
			return a.address, "the host's name stands for it", nil
		}
	}
	return outer[0].address, outer[0].device + " is the first interface that is up", nil
}
