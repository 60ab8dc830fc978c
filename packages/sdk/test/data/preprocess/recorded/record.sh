#!/bin/sh
# Writes the kinds of JPEG that sharp cannot, with libjpeg-turbo's cjpeg. Run it in this folder.
picture() {
  node -e 'process.stdout.write("P6 35 21 255\n");
    process.stdout.write(Uint8Array.from({ length: 35 * 21 * 3 }, (_, at) => (at % 3) * at + (at * at) % 23))'
}
picture | cjpeg -optimize -sample 2x1 -restart 2B > wide.jpg
picture | cjpeg -optimize -sample 1x2 > tall.jpg
picture | cjpeg -progressive -sample 2x2 -restart 1B > restarts.jpg
picture | cjpeg -optimize -quality 5 -grayscale -sample 2x2 > coarse.jpg
picture | cjpeg -optimize -rgb > unusual-rgb.jpg
picture | cjpeg -optimize -sample 4x1 > unusual-sampling.jpg
