// Package operator tests the command and the files in deploy as an operator uses them: with rclone's
// S3 server, and with wallets of today and of the first release, which it builds from the git history.
//
//	go test -tags slow ./internal/operator
//
// The tests skip if rclone is missing, or fail under CI=true. A clone without the first release has only today's wallet.
package operator
