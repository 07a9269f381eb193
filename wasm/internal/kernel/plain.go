//go:build !(wasm && kernels) && (!amd64 || purego)

package kernel

// Workspace is the scratch memory of one goroutine. Its zero value is ready to use.
type Workspace struct{ plainWorkspace }

// TagBatch holds the work on some records' public tags that all recipients share.
type TagBatch struct{ plainTagBatch }
