//go:build wine

package testenv

import _ "unsafe" // for go:linkname

// Wine 8 lacks the call with which os.RemoveAll deletes a file, so every t.TempDir would fail
// its test. This is Go's own switch to the older call. It needs -ldflags=-checklinkname=0.
//
//go:linkname deleteTheOldWay internal/syscall/windows.TestDeleteatFallback
var deleteTheOldWay bool

func init() { deleteTheOldWay = true }
