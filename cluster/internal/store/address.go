package store

import (
	"errors"
	"net/url"
	"strings"
)

// forDriver checks what --store names, and adds the options that gocloud's driver needs.
func forDriver(address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "file" && u.Scheme != "s3" {
		return "", errors.New("--store takes a URL such as file:///shared/folder or s3://bucket?region=eu-west-1")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return "", errors.New("--store has malformed options after its ?")
	}
	if u.User != nil || u.Scheme == "s3" && strings.Contains(u.Path+u.Fragment+query.Get("endpoint"), "@") {
		return "", errors.New("--store may not hold credentials; give them as for any AWS tool, such as in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	// gocloud would drop these without a word, and use another place than was meant.
	switch {
	case u.Scheme == "s3" && strings.Trim(u.Path, "/") != "":
		return "", errors.New("--store names a folder in a bucket as s3://bucket?prefix=folder/")
	case u.Scheme == "file" && (u.Path == "" || u.Host != "" && u.Host != "." && u.Host != "localhost"):
		return "", errors.New("--store names a folder as file:///absolute/path or file://./relative/path")
	}
	const checksums = "response_checksum_validation"
	if u.Scheme == "file" {
		// A file must appear by a rename, which cannot cross file systems, and needs no other beside it.
		query.Set("no_tmp_dir", "true")
		query.Set("metadata", "skip")
	} else if !query.Has(checksums) {
		// Or else the SDK logs a line for each part of a file that it reads. The search has checksums of its own.
		query.Set(checksums, "when_required")
	}
	u.RawQuery = query.Encode()
	return u.String(), nil
}
