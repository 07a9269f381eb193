package source

import "strings"

// PublicURL turns s3://bucket/path and gs://bucket/path into where a public bucket is served. It leaves other URLs alone.
func PublicURL(given string) string {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(given), "://")
	bucket, path, _ := strings.Cut(rest, "/")
	if bucket == "" || strings.ContainsAny(bucket, "@:?#") {
		return given
	}
	scheme = strings.ToLower(scheme)
	switch {
	case scheme == "gs":
		return "https://storage.googleapis.com/" + rest
	case scheme == "s3" && strings.Contains(bucket, "."):
		// Amazon's certificate does not cover a host name with more dots, so the bucket goes in the path.
		// That form serves only us-east-1.
		return "https://s3.amazonaws.com/" + rest
	case scheme == "s3":
		return "https://" + bucket + ".s3.amazonaws.com/" + path
	}
	return given
}
