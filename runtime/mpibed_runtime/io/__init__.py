"""The io framework: MPI-IO.

Each file selects one `IoComponent`, which opens the `IoModule` that moves the file's data and keeps its
shared pointer. `base/` has the interface, the selection rule and file views. `ompio/` is the one component.

Only these constants load with the API. The rest waits until a program opens or deletes a file.
"""

MODE_CREATE, MODE_RDONLY, MODE_WRONLY, MODE_RDWR = 1, 2, 4, 8
MODE_DELETE_ON_CLOSE, MODE_UNIQUE_OPEN, MODE_EXCL, MODE_APPEND, MODE_SEQUENTIAL = 16, 32, 64, 128, 256
SEEK_SET, SEEK_CUR, SEEK_END = 600, 602, 604
DISPLACEMENT_CURRENT = -54278278
