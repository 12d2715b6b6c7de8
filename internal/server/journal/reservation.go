package journal

import "errors"

const (
	// spare is the space that is kept for deletions, so that they work on a full disk.
	spare = 1 << 20
	// stride is how much more space is reserved than is needed, which makes the system calls rare.
	stride = 64 << 10
)

// Reservation is an upper bound on some records that are about to be appended.
type Reservation struct {
	Records, Bytes int64
	Grows          bool // At least one of them is not a deletion, so they may not use the spare space.
}

// Plus returns the reservation for both.
func (r Reservation) Plus(more Reservation) Reservation {
	return Reservation{
		Records: r.Records + more.Records,
		Bytes:   r.Bytes + more.Bytes,
		Grows:   r.Grows || more.Grows,
	}
}

// size returns the bytes that the records take in the file, including the frame that ends a group.
func (r Reservation) size() int64 { return r.Bytes + (r.Records+1)*frameSize }

// Reserve asks the file system to set space aside, so that the records are not refused
// if the disk fills up meanwhile. Inside a group it does nothing, as Begin has done that.
func (j *Journal) Reserve(r Reservation) error {
	if j.group.begun {
		return nil
	}
	if j.group.open {
		return j.group.err
	}
	if j.partialWrite {
		if err := j.trim(); err != nil {
			return err
		}
	}
	have := j.reserved - j.size
	need := r.size()
	var ahead int64
	if r.Grows {
		need += spare
		ahead = stride
	}
	if need <= have {
		return nil
	}
	err := j.allocate(need + ahead)
	// A failed allocation may keep the space that it did get. Giving that back also
	// puts the spare space at risk, which is only worth it after a large request.
	if err != nil && need > 2*have {
		j.shrinkReservation(min(have, spare))
	}
	return err
}

// shrinkReservation frees all reserved space, and then tries to get some of it back.
func (j *Journal) shrinkReservation(keep int64) {
	if err := j.trim(); err == nil && keep > 0 {
		_ = j.allocate(keep)
	}
}

// KeepSpare sets the space for deletions aside, if the disk has it. Rotate gives that space up.
func (j *Journal) KeepSpare() { _ = j.Reserve(Reservation{Bytes: spare}) }

func (j *Journal) allocate(size int64) error {
	err := j.file.Allocate(j.size, size)
	j.cannotReserve = errors.Is(err, errors.ErrUnsupported)
	if err != nil && !j.cannotReserve {
		return err
	}
	j.reserved = j.size + size
	return nil
}

// probe stands in for a reservation where the file system has none. It writes zeros
// and cuts them off again, which at least shows that the space is free now.
func (j *Journal) probe(size int64) (err error) {
	zeros := make([]byte, min(size, stride))
	for at := int64(0); at < size && err == nil; at += stride {
		_, err = j.file.WriteAt(zeros[:min(size-at, stride)], j.size+at)
	}
	return errors.Join(err, j.trim())
}

// trim frees all that lies past the whole records, reserved space too.
func (j *Journal) trim() error {
	err := j.file.Truncate(j.size)
	j.partialWrite = err != nil
	j.reserved = 0
	return err
}
