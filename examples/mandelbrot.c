/* Draws the Mandelbrot set on one thread and then with weft_parallel_for, writes the picture as a
 * PPM file and prints the speed-up.
 *
 *     mandelbrot [FILE [WIDTH]]
 *
 * Rows through the middle cost far more than those at the edge. Stealing evens that out. */
#include <weft/weft.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_WIDTH = 1200, MIN_WIDTH = 4, MAX_WIDTH = 16000, MAX_STEPS = 500 };

typedef struct {
    unsigned char red, green, blue;
} pixel;

typedef struct {
    size_t width, height;
    pixel *pixels;
} picture;

static int steps_to_escape(double real, double imaginary)
{
    double x = 0, y = 0;
    int steps = 0;
    while (steps < MAX_STEPS && x * x + y * y <= 4) {
        double next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
        steps++;
    }
    return steps;
}

/* Black inside the set; outside it, from dark blue to white as the set comes near. */
static pixel colour_of(int steps)
{
    if (steps == MAX_STEPS)
        return (pixel){0, 0, 0};
    double near = steps / (steps + 12.0);
    return (pixel){(unsigned char)(255 * near * near * near), (unsigned char)(255 * near * near),
                   (unsigned char)(255 * near)};
}

static int draw_rows(size_t begin, size_t end, void *arg)
{
    const picture *image = arg;
    double scale = 3.2 / (double)image->width;
    for (size_t row = begin; row < end; row++) {
        for (size_t column = 0; column < image->width; column++) {
            int steps = steps_to_escape((double)column * scale - 2.2, (double)row * scale - 1.2);
            image->pixels[row * image->width + column] = colour_of(steps);
        }
    }
    return 0;
}

static bool save(const picture *image, const char *path)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        return false;
    fprintf(file, "P6\n%zu %zu\n255\n", image->width, image->height);
    fwrite(image->pixels, sizeof(pixel) * image->width, image->height, file);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

static double milliseconds_since(weft_ns start)
{
    return (double)(weft_now(nullptr) - start) / WEFT_MILLISECOND;
}

static int draw_and_save(picture *image, const char *path)
{
    weft_ns start = weft_now(nullptr);
    draw_rows(0, image->height, image);
    double serial = milliseconds_since(start);

    memset(image->pixels, 0, image->width * image->height * sizeof(pixel));
    start = weft_now(nullptr);
    int error = weft_parallel_for(nullptr, 0, image->height, 0, draw_rows, image);
    double parallel = milliseconds_since(start);
    if (error) {
        fprintf(stderr, "mandelbrot: %s\n", weft_strerror(error));
        return 1;
    }

    if (!save(image, path)) {
        fprintf(stderr, "mandelbrot: %s: %s\n", path, strerror(errno));
        return 1;
    }
    printf("%s: %zu x %zu, serial %.1f ms, parallel %.1f ms, speed-up %.2f on %d CPUs\n", path,
           image->width, image->height, serial, parallel, serial / parallel, weft_cpu_count());
    return 0;
}

int main(int argc, char **argv)
{
    char *rest = nullptr;
    long width = argc > 2 ? strtol(argv[2], &rest, 10) : DEFAULT_WIDTH;
    if (argc > 3 || (argc > 1 && argv[1][0] == '-') || (rest && *rest) || width < MIN_WIDTH ||
        width > MAX_WIDTH) {
        fprintf(stderr, "usage: mandelbrot [FILE [WIDTH]], where WIDTH is from %d to %d\n",
                MIN_WIDTH, MAX_WIDTH);
        return 2;
    }

    picture image = {.width = (size_t)width, .height = (size_t)width * 3 / 4};
    image.pixels = calloc(image.width * image.height, sizeof(pixel));
    if (!image.pixels) {
        perror("mandelbrot");
        return 1;
    }
    int status = draw_and_save(&image, argc > 1 ? argv[1] : "mandelbrot.ppm");
    free(image.pixels);
    return status;
}
