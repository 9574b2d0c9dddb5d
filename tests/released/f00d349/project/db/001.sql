create table kiln ();
