// Package bloomline has no code: it says which of the module's packages to use.
// None of their filters ever says no to a key that it was given.
//
// To ask "have I seen this?", choose by how the set changes:
//
//   - [github.com/bloomline/bloomline/blocked]: one goroutine adds, up to a known capacity. Start here.
//   - [github.com/bloomline/bloomline/concurrent]: any goroutine adds, with no lock.
//   - [github.com/bloomline/bloomline/static]: built once and only read, in the least space.
//   - [github.com/bloomline/bloomline/scalable]: the number of keys is unknown.
//   - [github.com/bloomline/bloomline/counting]: keys are removed again.
//   - [github.com/bloomline/bloomline/rolling]: keys are forgotten after a time.
//
// To keep or share a filter:
//
//   - [github.com/bloomline/bloomline/mmap]: in a file, between processes, or embedded in the program.
//   - [github.com/bloomline/bloomline/redisfilter]: in Redis, between machines.
//   - [github.com/bloomline/bloomline/guava]: with Java programs that use Guava.
//
// Built on those:
//
//   - [github.com/bloomline/bloomline/blocklist]: exact sets of addresses, networks and names,
//     with no false positives.
//   - [github.com/bloomline/bloomline/firewall]: a blocklist in the Linux kernel's packet path.
//   - [github.com/bloomline/bloomline/guard]: keeps lookups of absent keys away from a database.
package bloomline
