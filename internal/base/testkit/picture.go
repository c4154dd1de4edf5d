package testkit

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
)

// PNG returns, in base64, a square picture of noise, which does not compress.
func PNG(side int) string {
	picture := image.NewGray(image.Rect(0, 0, side, side))
	copy(picture.Pix, Random(1, side*side, Alnum))
	var out bytes.Buffer
	_ = png.Encode(&out, picture) // Writing to memory cannot fail.
	return base64.StdEncoding.EncodeToString(out.Bytes())
}
