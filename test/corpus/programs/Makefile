OBJECTS = a.o b.o c.o d.o

objects: $(OBJECTS)

$(OBJECTS): parser.cc
	$(CXX) -O1 -c -o $@ $<

linked: parser.cc
	$(CXX) -static -o $@ $<

native: native.c
	$(CC) -O1 -pthread -o $@ $<
