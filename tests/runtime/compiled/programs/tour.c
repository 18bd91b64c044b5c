/* Passes each kind of argument through the doorway, on 3 ranks. It holds for any MPI. */
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
    do { if (!(condition)) { printf("line %d: %s\n", __LINE__, #condition); MPI_Abort(MPI_COMM_WORLD, 9); } } while (0)
#define WORLD MPI_COMM_WORLD

static int rank, left, right, deleted, handled;

static void messages(void)
{
    int out[6] = {rank, -1, rank + 10, -1, rank + 20, -1}, in[3], count, index;
    MPI_Datatype backwards;
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    MPI_Status status = {0}, statuses[3];
    MPI_Message message;

    MPI_Type_vector(3, 1, -2, MPI_INT, &backwards);
    MPI_Type_commit(&backwards);
    MPI_Irecv(in, 3, MPI_INT, left, 5, WORLD, &requests[1]);
    MPI_Isend(&out[4], 1, backwards, right, 5, WORLD, &requests[2]);
    MPI_Type_free(&backwards);
    MPI_Waitall(3, requests, statuses);
    MPI_Get_count(&statuses[1], MPI_INT, &count);
    CHECK(backwards == MPI_DATATYPE_NULL && requests[1] == MPI_REQUEST_NULL);
    CHECK(in[0] == left + 20 && in[2] == left && count == 3 && statuses[1].MPI_SOURCE == left);
    MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE);
    CHECK(index == MPI_UNDEFINED);

    status.MPI_ERROR = 77;
    MPI_Send_init(out, 1, MPI_INT, right, 6, WORLD, requests);
    MPI_Start(requests);
    MPI_Mprobe(MPI_ANY_SOURCE, 6, WORLD, &message, &status);
    MPI_Mrecv(in, 1, MPI_INT, &message, &status);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    CHECK(status.MPI_ERROR == 77 && status.MPI_TAG == 6 && requests[0] != MPI_REQUEST_NULL);
    MPI_Request_free(requests);
}

struct digits { char flag; double value; };

static void append(void *in, void *inout, int *length, MPI_Datatype *type)
{
    struct digits *first = in, *second = inout;
    for (int i = 0; i < *length; i++)
        second[i].value = first[i].value * (second[i].value < 10 ? 10 : 100) + second[i].value;
}

static void collectives(void)
{
    struct digits own[2] = {{0, rank + 1}, {0, 9}}, all[2];
    int lengths[] = {1, 1}, counts[] = {1, 1, 1}, places[] = {2, 1, 0}, ranks[3], absolute = rank;
    MPI_Aint offsets[] = {offsetof(struct digits, flag), offsetof(struct digits, value)}, address;
    MPI_Datatype types[] = {MPI_CHAR, MPI_DOUBLE}, type;
    MPI_Request request;
    MPI_Comm ring;
    MPI_Op op;

    MPI_Type_create_struct(2, lengths, offsets, types, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(append, 0, &op);
    MPI_Allreduce(own, all, 2, type, op, WORLD);
    CHECK(all[0].value == 123 && all[1].value == 999);

    /* Only the root's receive arguments count. */
    if (rank)
        MPI_Gatherv(&rank, 1, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 0, WORLD);
    else
        MPI_Gatherv(&rank, 1, MPI_INT, ranks, counts, places, MPI_INT, 0, WORLD);
    CHECK(rank || (ranks[0] == 2 && ranks[2] == 0));

    MPI_Get_address(&absolute, &address);
    MPI_Type_create_hindexed(1, lengths, &address, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Bcast_init(MPI_BOTTOM, 1, type, 2, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    CHECK(absolute == 2);

    MPI_Dist_graph_create_adjacent(WORLD, 1, &left, MPI_UNWEIGHTED, 1, &right, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &ring);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, ring);
    CHECK(ranks[0] == left);
}

static int on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
    return ++deleted == 1 ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static void on_error(MPI_Comm *comm, int *code, ...) { MPI_Error_class(*code, &handled); }

static void callbacks(void)
{
    int key, saved, flag, *value;
    MPI_Errhandler handler, same;
    MPI_Comm first, second;

    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &value, &flag);
    CHECK(flag && *value >= 32767);
    MPI_Comm_dup(WORLD, &first);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(first, handler);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, on_delete, &key, NULL);
    MPI_Comm_set_attr(first, saved = key, &rank);
    MPI_Comm_dup(first, &second);
    MPI_Comm_free_keyval(&key);
    CHECK(MPI_Comm_delete_attr(second, saved) != MPI_SUCCESS);
    MPI_Comm_get_attr(second, saved, &value, &flag);
    CHECK(flag && value == &rank && key == MPI_KEYVAL_INVALID);

    MPI_Comm_get_errhandler(second, &same);
    CHECK(same == handler && MPI_Comm_f2c(MPI_Comm_c2f(second)) == second);
    CHECK(MPI_Send(&rank, 1, MPI_INT, 3, 0, second) != MPI_SUCCESS && handled == MPI_ERR_RANK);
    MPI_Comm_free(&second);
    CHECK(deleted == 2 && second == MPI_COMM_NULL);
}

static void windows_and_files(void)
{
    int *memory, old, read[3];
    MPI_Win win;
    MPI_File file;

    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &win);
    *memory = 100;
    MPI_Win_fence(0, win);
    MPI_Fetch_and_op(&rank, &old, MPI_INT, right, 0, MPI_SUM, win);
    MPI_Win_fence(0, win);
    CHECK(old == 100 && *memory == 100 + left);
    MPI_Win_free(&win);

    CHECK(MPI_File_open(WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) != MPI_SUCCESS);
    MPI_File_open(WORLD, "ranks.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_write_at_all(file, rank, &right, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_read_at(file, 0, read, 3, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    CHECK(read[0] == 1 && read[2] == 0 && file == MPI_FILE_NULL);
}

static void sessions_and_spawning(char *program)
{
    char *arguments[] = {"one argument", NULL}, name[4], got[16];
    int length = sizeof name, size, code = -1;
    MPI_Session session;
    MPI_Group group;
    MPI_Comm child;

    MPI_Comm_spawn(program, arguments, 1, MPI_INFO_NULL, 0, WORLD, &child, &code);
    MPI_Bcast(got, 13, MPI_CHAR, 0, child);
    CHECK(code == MPI_SUCCESS && !strcmp(got, arguments[0]));
    MPI_Comm_disconnect(&child);

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Group_size(group, &size);
    length = 0;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, name);
    CHECK(size == 3 && length == sizeof "mpi://WORLD");
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    MPI_Comm parent;

    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        MPI_Bcast(argv[1], 13, MPI_CHAR, MPI_ROOT, parent);
        MPI_Comm_disconnect(&parent);
        return MPI_Finalize();
    }
    MPI_Comm_rank(WORLD, &rank);
    left = (rank + 2) % 3;
    right = (rank + 1) % 3;
    messages();
    collectives();
    callbacks();
    windows_and_files();
    sessions_and_spawning(argv[0]);
    printf("rank %d is done\n", rank);
    return MPI_Finalize();
}
