// Package transfers makes an index of the transfers of every announced address, from whole ledgers, and checks one.
//
// A picker holds the rules of what is published. It has two memories: a history of the last week's funding, and a
// watchlist of the announced addresses. A Writer puts its rows in a folder, and a Verifier compares them with a folder's.
package transfers
