// Package bpf puts a blocklist inside the Linux kernel. It copies the list's address tables into
// BPF arrays, and assembles a program that looks each packet's address up in them. It attaches
// nothing: package firewall does that.
//
// There is no C source. Each load writes a new program in Go, with the sizes of the tables and the
// user's settings built in as constants. An empty table or an unused setting adds no instruction.
//
// For each packet, the program does this:
//
//  1. It finds the IP header and copies the remote address to its stack (frame_linux.go).
//  2. It looks the address up in the list (lookup_linux.go) and in the bans (bans_linux.go).
//     Most packets are in neither, and pass here.
//  3. It looks for a reason to spare the packet: a private address, another port (transport_linux.go),
//     a reply (flows_linux.go), or traffic that the network depends on (essential_linux.go).
//  4. It notes the source (recent_linux.go), counts the packet, and drops it.
//
// Start reading at [Config.Spec]. The methods of assembler look like tests, but they only write
// instructions. A method named inX, isX or ifX writes code that jumps to the label that it is given
// if X holds, and otherwise falls through to whatever is written next. A method named unlessX
// writes code that jumps if X does not hold.
//
// BPF has ten general registers. A call, which includes every map lookup, overwrites R0 to R5.
// So R1 to R5 are used as scratch, R0 points at the element that was last looked up, R6 holds the
// program's argument throughout, and R7 to R9 carry values across lookups.
package bpf
