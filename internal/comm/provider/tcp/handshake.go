package tcp

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// A handshake proves that both ends know the job's secret, without sending it:
//
//	listener: challenge
//	dialler:  its rank, challenge, proof
//	listener: outcome, proof
const (
	secretSize    = 32
	challengeSize = 16
	proofSize     = sha256.Size
)

// The claims that a proof can back. The last two are outcomes.
const (
	claimRank     byte = iota + 1
	claimAccepted      // this connection is ours
	claimCrossed       // we dialled each other, and the listener's connection wins
)

var errStranger = errors.New("the other end is not a rank of this job")

type handshake struct {
	secret            []byte
	dialler, listener uint32
	challenges        [2][challengeSize]byte // the listener's, then the dialler's
}

func (h *handshake) proof(claim byte) []byte {
	ranks := binary.LittleEndian.AppendUint64(nil, uint64(h.dialler)<<32|uint64(h.listener))
	mac := hmac.New(sha256.New, h.secret)
	mac.Write(slices.Concat([]byte{claim}, ranks, h.challenges[0][:], h.challenges[1][:]))
	return mac.Sum(nil)
}

// prove is the dialler's side. It returns the outcome.
func (h *handshake) prove(conn io.ReadWriter) (byte, error) {
	if _, err := io.ReadFull(conn, h.challenges[0][:]); err != nil {
		return 0, err
	}
	rand.Read(h.challenges[1][:])
	rank := binary.LittleEndian.AppendUint32(nil, h.dialler)
	if _, err := conn.Write(slices.Concat(rank, h.challenges[1][:], h.proof(claimRank))); err != nil {
		return 0, err
	}
	var answer [1 + proofSize]byte
	if _, err := io.ReadFull(conn, answer[:]); err != nil {
		return 0, err
	}
	if answer[0] == claimRank || !hmac.Equal(answer[1:], h.proof(answer[0])) {
		return 0, errStranger
	}
	return answer[0], nil
}

// verify is the listener's side, up to its outcome. It learns the dialler's rank.
func (h *handshake) verify(conn io.ReadWriter) error {
	rand.Read(h.challenges[0][:])
	if _, err := conn.Write(h.challenges[0][:]); err != nil {
		return err
	}
	var hello [4 + challengeSize + proofSize]byte
	if _, err := io.ReadFull(conn, hello[:]); err != nil {
		return err
	}
	h.dialler, h.challenges[1] = binary.LittleEndian.Uint32(hello[:]), [challengeSize]byte(hello[4:])
	if !hmac.Equal(hello[4+challengeSize:], h.proof(claimRank)) {
		return errStranger
	}
	return nil
}

func (h *handshake) reply(conn io.Writer, outcome byte) error {
	_, err := conn.Write(append([]byte{outcome}, h.proof(outcome)...))
	return err
}
