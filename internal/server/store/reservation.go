package store

import (
	"github.com/bloomline/bloomline/internal/kinds/scalable"
	"github.com/bloomline/bloomline/internal/server/journal"
)

// Reservation is an upper bound on what some changes write to the journal.
type Reservation = journal.Reservation

// maxFixed is the most that a record holds in addition to names, hashes and chunks.
const maxFixed = 128

// ReservationToAdd is enough for Add, which may make the filter, and writes a record for each window and layer.
func ReservationToAdd(name []byte, items int) Reservation {
	records := int64(1 + min(items, scalable.MaxLayers+items/addWindow))
	bytes := maxFixed + records*int64(recordHead+len(name)) + 8*int64(items)
	return Reservation{Records: records, Bytes: bytes, Grows: true}
}

// ReservationToDelete is enough for Delete, or for Clear.
func ReservationToDelete(names [][]byte) Reservation {
	reservation := Reservation{Records: int64(max(1, len(names)))}
	reservation.Bytes = reservation.Records * recordHead
	for _, name := range names {
		reservation.Bytes += int64(len(name))
	}
	return reservation
}

// ReservationToChange is enough for any other change, given its names and its chunk.
func ReservationToChange(args [][]byte) Reservation {
	names := ReservationToDelete(args)
	// A chunk of RedisBloom's takes a record for each piece, or one that also describes our layer.
	more := names.Bytes / pieceSize
	return names.Plus(Reservation{Records: more, Bytes: maxFixed + more*int64(maxFixed+len(args[0])), Grows: true})
}
