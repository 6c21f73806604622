#!/bin/sh
# SPDX-License-Identifier: MIT
# Draws the first "Calls" and "Fork" tables of the benchmark's output, on
# standard input, as SVG: dmemory's cost as a share of each peer's.
awk '
	/^Times are in/ && runs++ { exit }
	/^(Calls|Fork) / { wanted = 1; next }
	!NF { wanted = 0 }
	wanted && / target / && !/ floor / {
		rows++
		label[rows] = substr($0, 1, 38)
		peer[rows] = substr($0, 52, 11)
		sub(/ +$/, "", label[rows])
		sub(/ +$/, "", peer[rows])
		ratio[rows] = $(NF - 3)
		target[rows] = $(NF - 1) + 0
	}
	function text(x, y, anchor, words) {
		printf "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">%s</text>\n", x, y, anchor, words
	}
	function box(x, y, width, height, colour) {
		printf "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>\n",
			x, y, width, height, colour
	}
	END {
		left = 340; full = 360; height = 24 * rows + 50
		printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"760\" height=\"%d\"", height
		print " font-family=\"sans-serif\" font-size=\"13\">"
		box(0, 0, 760, height, "white")
		text(380, 20, "middle", "Guest instructions: dmemory (blue) against its peer (grey) and the target (black)")
		for (row = 1; row <= rows; row++) {
			y = 24 * row + 14
			text(left - 8, y + 13, "end", label[row] " / " peer[row])
			box(left, y, full, 17, "#dddddd")
			box(left, y, full * ratio[row], 17, "#3b75af")
			box(left + full * target[row] - 1, y - 2, 2, 21, "black")
			text(left + full + 8, y + 13, "start", ratio[row])
		}
		print "</svg>"
	}'
