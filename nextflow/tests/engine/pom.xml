<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the Nextflow engine for Maven to resolve. Nothing is built. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lmphos</groupId>
  <artifactId>nextflow-engine</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>io.nextflow</groupId>
      <artifactId>nextflow</artifactId>
      <version>${nextflow.version}</version>
    </dependency>
  </dependencies>
  <profiles>
    <!-- Lint needs 25.04.4. Its parser is taken from 25.04.0, and its tracing library, which is
         not on Maven Central, is left out. -->
    <profile>
      <id>lint</id>
      <activation>
        <property><name>nextflow.version</name><value>25.04.4</value></property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>io.nextflow</groupId>
          <artifactId>nf-lang</artifactId>
          <version>25.04.0</version>
        </dependency>
        <dependency>
          <groupId>io.nextflow</groupId>
          <artifactId>nextflow</artifactId>
          <version>25.04.4</version>
          <exclusions>
            <exclusion><groupId>io.seqera</groupId><artifactId>lib-trace</artifactId></exclusion>
          </exclusions>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
