module consumer {
  requires dev.tandem;
}
