package source

import "strings"

// PublicURL turns s3://bucket/path and gs://bucket/path into where a public bucket is served. It leaves others alone.
func PublicURL(given string) string {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(given), "://")
	bucket, path, _ := strings.Cut(rest, "/")
	switch scheme = strings.ToLower(scheme); {
	case bucket == "" || strings.ContainsAny(bucket, "@:?#"):
	case scheme == "gs":
		return "https://storage.googleapis.com/" + rest
	// Amazon's certificate does not cover a host name with more dots. This form serves only us-east-1.
	case scheme == "s3" && strings.Contains(bucket, "."):
		return "https://s3.amazonaws.com/" + rest
	case scheme == "s3":
		return "https://" + bucket + ".s3.amazonaws.com/" + path
	}
	return given
}
