#!/bin/sh
# Makes the pictures in this folder with the program itself; netpbm only crops and joins them.
# Usage: docs/gallery/make.sh [PROGRAM]
set -eu
gallery=$(dirname "$0")
program=${1:-$gallery/../../build/gpufilter}
chart=$gallery/../../test-images/chart.png
logo=$gallery/../../test-images/logo.png
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# piece NAME WIDTH OPTION...: the top left of the filtered chart.
piece() {
    name=$1 width=$2
    shift 2
    "$program" "$@" "$chart" "$scratch/whole.ppm"
    pamcut -width "$width" -height 256 "$scratch/whole.ppm" >"$scratch/$name.ppm"
}

tile() {
    tile=$1
    shift
    piece tile 320 "$@"
    "$program" -k identity -q 90 "$scratch/tile.ppm" "$gallery/$tile.jpg"
}

tile identity -k identity
tile gauss5 -k gauss5
tile gauss -k gauss:4
tile linear -k gauss:4 --linear
tile box -k box:21,1
tile region -k gauss:8 --region=280x48+8+10
tile pixelate -k pixelate:8
tile relative -k pixelate:20% --region=280x48+8+10 --region=120x120+100+110
tile fill -k fill --region=280x48+8+10 --grow=5%
tile unsharp -k unsharp:4,1.5
tile emboss -k emboss
tile dog -k dog:1,3,scale=3,bias=128
tile sobel-x -k sobel-x:scale=1/4,bias=128
tile sobel -k sobel:scale=1/2
tile sketch --gray -k gauss:0.8 -k sobel:scale=-1,bias=255
tile median -k median:7
tile bilateral -k bilateral:4,100
tile erode -k erode:5
tile dilate -k dilate:5
tile open -k open:7
tile close -k close:7
tile flatten --gray -k dog:1,15,scale=5,bias=255
for step in threshold:127 adaptive:15; do
    piece tile 320 --gray -k $step
    "$program" -k identity --gray --bilevel -z 9 "$scratch/tile.ppm" "$gallery/${step%:*}.png"
done
tile invert -k invert
tile levels -k levels:60,200
tile gamma -k gamma:2.2
tile contrast -k contrast:0.4
tile autocontrast -k contrast:0.4 -k autocontrast:1
tile equalize -k equalize
tile clahe -k clahe:4
tile tophat -k tophat:15
tile blackhat -k blackhat:15
piece tile 320 --gray -k threshold:otsu
"$program" --gray --bilevel -z 9 "$scratch/tile.ppm" "$gallery/otsu.png"
tile rotate -k rotate:90 -k contain:320x256 -k pad:320x256,gray
tile overlay -k crop:320x256+0+0 -k flip:h -k "overlay:$logo,center"
tile cover -k cover:320x256 -k crop:320x256
for method in lanczos nearest; do
    tile $method -k crop:40x32+8+14 -k resize:800%,$method
done

for alpha in weighted straight; do
    "$program" -k gauss:5 --alpha=$alpha -z 9 "$logo" "$gallery/logo-$alpha.png"
done

piece before 320 -k identity
piece blurred 320 -k gauss:3
piece edges 320 -k sobel:scale=1/2
pamcat -leftright "$scratch/before.ppm" "$scratch/blurred.ppm" "$scratch/edges.ppm" |
    "$program" -k identity -z 9 - "$gallery/before-after.png"
